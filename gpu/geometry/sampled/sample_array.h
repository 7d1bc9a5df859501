// An image or a grid of numbers, in host memory.
#pragma once

#include <array>
#include <vector>

#include "gpu/math/vec3.h"

namespace spindrift {

struct SampleArray {
  // An image's rows, columns and channels, or a grid's x, y and z. The last index varies fastest.
  std::array<int64_t, 3> size = {1, 1, 1};
  std::vector<float> values;

  float At(int64_t i, int64_t j, int64_t k = 0) const {
    return values[(i * size[1] + j) * size[2] + k];
  }

  // Interpolates an image whose pixel centres are at whole numbers. Beyond the image, rows are
  // clamped and columns wrap around.
  double Bilinear(double row, double column, int64_t channel = 0) const;
  // Interpolates an image at a UV, where v runs from 0 at the bottom edge to 1 at the top edge.
  double AtUv(const Vec3f& uv, int64_t channel = 0) const;
};

// Returns a direction's longitude around the y axis and its latitude, each from 0 to 1. The +z
// direction maps to the middle.
Vec3f SphericalUv(const Vec3d& direction);

}  // namespace spindrift
