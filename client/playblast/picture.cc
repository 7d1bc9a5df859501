#include "client/playblast/picture.h"

#include <png.h>

#include <glm/common.hpp>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

namespace spindrift::client {

absl::StatusOr<Resolution> Resolution::Parse(const std::string& text) {
  constexpr int kMin = 16;
  constexpr int kMax = 8192;
  const std::vector<std::string> sides = absl::StrSplit(text, absl::ByAnyChar("xX"));
  Resolution size;
  if (sides.size() == 2 && absl::SimpleAtoi(sides[0], &size.width) &&
      absl::SimpleAtoi(sides[1], &size.height) && std::min(size.width, size.height) >= kMin &&
      std::max(size.width, size.height) <= kMax) {
    return size;
  }
  return absl::InvalidArgumentError(absl::StrCat("--resolution ", text,
                                                 ": expected WIDTHxHEIGHT, each from ", kMin,
                                                 " to ", kMax, ", as in 1920x1080"));
}

void Picture::Blend(size_t index, const Colour& colour, float opacity) {
  pixels[index] = min(mix(Colour(pixels[index]), colour, opacity) + 0.5F, 255.0F);
}

Picture Picture::Halved() const {
  Picture half({size.width / 2, size.height / 2});
  for (int y = 0; y < half.size.height; ++y) {
    for (int x = 0; x < half.size.width; ++x) {
      const glm::u8vec3* top = &pixels[Index(2 * x, 2 * y)];
      const glm::u8vec3* bottom = top + size.width;
      const glm::ivec3 sum =
          glm::ivec3(top[0]) + glm::ivec3(top[1]) + glm::ivec3(bottom[0]) + glm::ivec3(bottom[1]);
      half.pixels[half.Index(x, y)] = (sum + 2) / 4;
    }
  }
  return half;
}

absl::StatusOr<std::string> Picture::ToPng() const {
  static_assert(sizeof(glm::u8vec3) == 3);
  png_image image = {};
  image.version = PNG_IMAGE_VERSION;
  image.width = size.width;
  image.height = size.height;
  image.format = PNG_FORMAT_RGB;
  image.flags = PNG_IMAGE_FLAG_FAST;
  png_alloc_size_t length = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(length, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &length, 0, pixels.data(), 0, nullptr) == 0) {
    return absl::InternalError(absl::StrCat("cannot encode a PNG: ", image.message));
  }
  bytes.resize(length);
  return bytes;
}

}  // namespace spindrift::client
