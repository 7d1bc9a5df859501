#include "gpu/geometry/sampled/sample_array.h"

#include <numbers>

#include "gpu/math/functions.h"

namespace spindrift {

double SampleArray::Bilinear(double row, double column, int64_t channel) const {
  row = Clamp(row, 0.0, static_cast<double>(size[0] - 1));
  const auto top = static_cast<int64_t>(row);
  const int64_t left = RoundToInt(column - 0.5);
  const double across = Clamp(column - static_cast<double>(left), 0.0, 1.0);
  const auto along = [&](int64_t line) {
    const double first = At(line, (left % size[1] + size[1]) % size[1], channel);
    const double second = At(line, ((left + 1) % size[1] + size[1]) % size[1], channel);
    return first * (1 - across) + second * across;
  };
  const double down = row - static_cast<double>(top);
  return along(top) * (1 - down) + along(Min(top + 1, size[0] - 1)) * down;
}

double SampleArray::AtUv(const Vec3f& uv, int64_t channel) const {
  // UVs outside the unit square wrap around.
  const double v = uv.y == 1 ? 1 : uv.y - Functions<1>::Floor(uv.y);
  return Bilinear((1 - v) * static_cast<double>(size[0]) - 0.5,
                  uv.x * static_cast<double>(size[1]) - 0.5, channel);
}

Vec3f SphericalUv(const Vec3d& direction) {
  constexpr float kPi = std::numbers::pi_v<float>;
  const Vec3f unit = Cast<float>(DirectionOr(direction, Axis(2)));
  const float from_axis = SqrtF(unit.x * unit.x + unit.z * unit.z);
  return {0.5F + Functions<1>::Angle(unit.x, unit.z) / (2 * kPi),
          Clamp(0.5F + Functions<1>::Angle(unit.y, from_axis) / kPi, 0.0F, 1.0F), 0};
}

}  // namespace spindrift
