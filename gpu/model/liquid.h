// The material of one liquid object, as kernels see it.
#pragma once

#include "gpu/device/lanes.h"

namespace spindrift {

// All zero for what is no liquid.
struct Liquid {
  float density;
  float inverse_density;
  // Pa·s
  float viscosity;
  float restitution;
};

// See Fluid in scene.proto.
struct Flow {
  float surface_tension = 0;
  float adhesion = 0;
  float vorticity = 0;
  // One over the rate of shear at which it starts to thin.
  float thinning_time = 0;
  float thinning_index = 1;
};

template <class Properties>
struct PropertyView {
  In<Properties> by_object;
  In<int32_t> object;

  SD_INLINE const Properties& operator[](int32_t slot) const { return by_object[object[slot]]; }

  template <int W, class T>
  SD_INLINE Wide<T, W> Load(Lanes<W> at, T Properties::*property) const {
    Wide<T, W> lanes = (*this)[at.first].*property - Wide<T, W>{};
    if constexpr (W > 1) {
      const Wide<int32_t, W> objects = at.Load(object);
      if (!AnyAbove<W>(objects ^ object[at.first], 0)) [[likely]]
        return lanes;
      for (int lane = 1; lane < W; ++lane) lanes[lane] = by_object[objects[lane]].*property;
    }
    return lanes;
  }
};
using LiquidView = PropertyView<Liquid>;

}  // namespace spindrift
