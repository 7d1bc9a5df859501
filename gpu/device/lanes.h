// Lanes<W>, the particles that one call of a lane kernel works on, with SIMD loads and stores of
// their attributes.
#pragma once

#include "gpu/device/view.h"
#include "gpu/math/vec3.h"

namespace spindrift {

// A vector attribute: one array for each component.
struct VectorIn {
  In<float> x, y, z;

  SD_INLINE Vec3f operator[](int32_t i) const { return {x[i], y[i], z[i]}; }
};

struct VectorOut {
  Out<float> x, y, z;

  SD_INLINE operator VectorIn() const { return {x, y, z}; }
  SD_INLINE Vec3f operator[](int32_t i) const { return {x[i], y[i], z[i]}; }
  SD_INLINE void Set(int32_t i, const Vec3f& v) const {
    x.Set(i, v.x);
    y.Set(i, v.y);
    z.Set(i, v.z);
  }
};

// Makes a VectorIn or VectorOut from three consecutive arrays of `count` elements each.
template <class View, class T>
View ThreeColumns(T* data, int64_t count) {
  if (data == nullptr) return {};
  return {{data}, {data + count}, {data + 2 * count}};
}

template <int W, class T>
SD_INLINE Wide<T, W> Gather(In<T> values, Wide<int32_t, W> indices) {
  Wide<T, W> lanes = {};
  SD_UNROLL
  for (int lane = 0; lane < W; ++lane) SetLane<W>(lanes, lane, values[LaneOf<W>(indices, lane)]);
  return lanes;
}
template <int W>
SD_INLINE Vec3<Wide<float, W>> Gather(const VectorIn& values, Wide<int32_t, W> indices) {
  return {Gather<W>(values.x, indices), Gather<W>(values.y, indices), Gather<W>(values.z, indices)};
}

// Up to W consecutive particles. Lanes beyond `count` repeat the last one, so they compute on valid
// numbers; stores and sums leave them out.
template <int W>
struct Lanes {
  using Float = Wide<float, W>;
  using Vector = Vec3<Float>;

  int32_t group;
  int32_t first;
  int32_t count;

  SD_INLINE Wide<int32_t, W> Indices() const {
    return Min(LaneNumbers<W>(), Wide<int32_t, W>{} + (count - 1)) + first;
  }

  template <class T>
  SD_INLINE Wide<T, W> Load(In<T> values) const {
    if constexpr (W == 1) {
      return values[first];
    } else {
      Wide<T, W> lanes{};
      if (count == W) [[likely]] {
        __builtin_memcpy(&lanes, values.data + first, sizeof lanes);
      } else {
        LoadPartial<T>(lanes, values.data + first, count);
      }
      return lanes;
    }
  }
  template <class T>
  SD_INLINE Wide<T, W> Load(Out<T> values) const {
    return Load(In<T>{values.data});
  }
  SD_INLINE Vector Load(const VectorIn& v) const { return {Load(v.x), Load(v.y), Load(v.z)}; }

  template <class T>
  SD_INLINE void Store(Out<T> values, Wide<T, W> lanes) const {
    if constexpr (W == 1) {
      values.Set(first, lanes);
    } else if (count == W) [[likely]] {
      __builtin_memcpy(values.data + first, &lanes, sizeof lanes);
    } else {
      StorePartial<T>(values.data + first, lanes, count);
    }
  }
  SD_INLINE void Store(const VectorOut& v, const Vector& lanes) const {
    Store(v.x, lanes.x);
    Store(v.y, lanes.y);
    Store(v.z, lanes.z);
  }

  // Skips the lanes whose index is negative.
  template <class T>
  SD_INLINE void Scatter(Out<T> values, Wide<int32_t, W> indices, Wide<T, W> lanes) const {
    if constexpr (W == 1) {
      if (indices >= 0) values.Set(indices, lanes);
    } else {
      StoreAt(values.data, LaneNumbers<W>() < count ? indices : -1, lanes);
    }
  }

  // No value may be negative.
  SD_INLINE int64_t Sum(Wide<int32_t, W> values) const {
    return SumOfLanes(LaneNumbers<W>() < count ? values : Wide<int32_t, W>{});
  }

  // SumFractions sums in fixed point, so that the total is the same in any order. Each fraction is
  // first clamped to [0, 64].
  static constexpr float kFractionScale = 0x1p24F;
  SD_INLINE int64_t SumFractions(Float fractions) const {
    const auto scaled =
        Convert<int32_t, W>(Clamp(fractions, Float{}, Splat<W>(64.0F)) * kFractionScale);
    return Sum(scaled);
  }
};

// The mean of `count` fractions that SumFractions added up to `sum`.
SD_INLINE double MeanFraction(int64_t sum, int64_t count) {
  if (count == 0) return 0;
  return static_cast<double>(sum) / Lanes<1>::kFractionScale / static_cast<double>(count);
}

// Tables that have a row for each link or contact of a particle are tiled (AoSoA), with this many
// particles side by side. One row of a tile fills the widest SIMD register.
inline constexpr int kTile = 16;

}  // namespace spindrift
