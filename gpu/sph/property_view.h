// Looks up a particle's material properties through the index of its object.
#pragma once

#include "gpu/device/lanes.h"
#include "gpu/model/liquid.h"

namespace spindrift {

template <class Properties>
struct PropertyView {
  In<Properties> by_object;
  In<int32_t> object;

  SD_INLINE const Properties& operator[](int32_t slot) const { return by_object[object[slot]]; }

  // Loads one property for each lane. It is one broadcast where all the lanes have the same object.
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
