// An image or a grid of numbers, in host memory.
#pragma once

#include <array>
#include <vector>

#include "gpu/math/vec3.h"

namespace spindrift {

struct SampleArray {
  // Rows, columns and channels; or x, y and z. The last runs fastest.
  std::array<int64_t, 3> size = {1, 1, 1};
  std::vector<float> values;

  float At(int64_t i, int64_t j, int64_t k = 0) const {
    return values[(i * size[1] + j) * size[2] + k];
  }

  // Of an image, between its pixels' centres, which are at whole numbers. Rows are held beyond the
  // image, and columns repeat.
  double Between(double row, double column, int64_t channel = 0) const;
  // The same, where v runs from the bottom edge at 0 to the top edge at 1.
  double AtUv(const Vec3f& uv, int64_t channel = 0) const;
};

// Longitude round the y axis and latitude, each from 0 to 1, with the middle towards z.
Vec3f GlobeUv(const Vec3d& direction);

}  // namespace spindrift
