#pragma once

#include <glm/ext/vector_uint3_sized.hpp>
#include <glm/vec3.hpp>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace spindrift::client {

struct Resolution {
  int width = 1280;
  int height = 720;

  // Parses WIDTHxHEIGHT.
  static absl::StatusOr<Resolution> Parse(const std::string& text);
  size_t area() const { return static_cast<size_t>(width) * height; }
  double aspect() const { return static_cast<double>(width) / height; }
};

// An sRGB colour, with components from 0 to 255.
using Colour = glm::vec3;

struct Picture {
  explicit Picture(const Resolution& resolution) : size(resolution), pixels(size.area()) {}

  size_t Index(int x, int y) const { return static_cast<size_t>(y) * size.width + x; }
  void Blend(size_t index, const Colour& colour, float opacity);
  // Returns a picture of half the size, in which each pixel is the mean of four.
  Picture Halved() const;
  absl::StatusOr<std::string> ToPng() const;

  Resolution size;
  // The rows run from the top down.
  std::vector<glm::u8vec3> pixels;
};

}  // namespace spindrift::client
