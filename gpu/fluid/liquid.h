// The material of one liquid object, as kernels see it.
#pragma once

#include "gpu/device/lanes.h"

namespace spindrift {

struct Liquid {
  float density;
  float inverse_density;
  // Pa·s
  float viscosity;
  float restitution;
};

struct LiquidView {
  In<Liquid> by_object;
  In<int32_t> object;

  SD_INLINE const Liquid& operator[](int32_t slot) const { return by_object[object[slot]]; }

  template <int W>
  SD_INLINE Wide<float, W> Load(Lanes<W> at, float Liquid::*property) const {
    Wide<float, W> lanes = Splat<W>((*this)[at.first].*property);
    if constexpr (W > 1) {
      for (int lane = 1; lane < at.count; ++lane) lanes[lane] = (*this)[at.first + lane].*property;
    }
    return lanes;
  }
};

}  // namespace spindrift
