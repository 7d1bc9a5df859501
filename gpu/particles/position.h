// Particle positions. They are 64-bit fixed point, and so as precise far from the origin as near
// it.
#pragma once

#include "gpu/device/lanes.h"

namespace spindrift {

// A grid cell is as wide as the interaction radius, which is 2^22 position units or two particle
// spacings.
inline constexpr int kCellBits = 22;
inline constexpr float kCellUnits = 1 << kCellBits;
inline constexpr double kCellSpacings = 2;
// Particles stay within this many cells of the origin on each axis, which leaves their neighbouring
// cells and blocks inside the 21 bits that a cell key has for an axis.
inline constexpr int64_t kWorldCells = (1 << 20) - 8;

using Position = Vec3<int64_t>;

// Converts between metres and position units.
struct LengthScale {
  double spacing = 0;

  SD_INLINE double unit() const { return spacing * (kCellSpacings / (1 << kCellBits)); }
  SD_INLINE double cell() const { return spacing * kCellSpacings; }
  SD_INLINE double world_radius() const { return spacing * (kCellSpacings * kWorldCells); }
  SD_INLINE Vec3d ToMetres(const Position& p) const { return Cast<double>(p) * unit(); }
  SD_INLINE Position ToUnits(const Vec3d& metres) const {
    const Vec3d units = metres * (1 / unit());
    return {RoundToInt(units.x), RoundToInt(units.y), RoundToInt(units.z)};
  }
};

SD_INLINE bool InsideWorld(const Position& p) {
  return Max(Abs(p.x), Max(Abs(p.y), Abs(p.z))) < (kWorldCells << kCellBits);
}

// A 64-bit attribute, stored as a column of low words and a column of high words.
struct Int64View {
  Out<uint32_t> low, high;

  SD_INLINE int64_t operator[](int32_t i) const { return JoinWords(low[i], high[i]); }
  SD_INLINE void Set(int32_t i, int64_t value) const {
    low.Set(i, static_cast<uint32_t>(value));
    high.Set(i, static_cast<uint32_t>(value >> 32));
  }
};

struct PositionView {
  Int64View x, y, z;

  SD_INLINE Position operator[](int32_t i) const { return {x[i], y[i], z[i]}; }
  SD_INLINE void Set(int32_t i, const Position& p) const {
    x.Set(i, p.x);
    y.Set(i, p.y);
    z.Set(i, p.z);
  }
};

// The low words alone give the offset between particles within 512 cells of each other, exactly,
// by wrapping subtraction.
template <int W>
struct LowWords {
  Wide<uint32_t, W> x, y, z;

  SD_INLINE LowWords(Lanes<W> at, const PositionView& position)
      : x(at.Load(position.x.low)), y(at.Load(position.y.low)), z(at.Load(position.z.low)) {}

  // The vector from each lane's particle to particle j, in position units.
  SD_INLINE Vec3<Wide<float, W>> OffsetTo(const PositionView& position, int32_t j) const {
    return {Signed(position.x.low[j] - x), Signed(position.y.low[j] - y),
            Signed(position.z.low[j] - z)};
  }

 private:
  static SD_INLINE Wide<float, W> Signed(Wide<uint32_t, W> difference) {
    return Convert<float, W>(Convert<int32_t, W>(difference));
  }
};

}  // namespace spindrift
