// Positions as floats, from which a neighbour's offset takes one exact subtraction.
//
// A float holds every position unit over eight cells, which is a block and two cells on either side
// of it. So each axis has two arrays of coordinates that wrap at eight cells: one centred on the
// even blocks, and one on the odd. A group never leaves its block, and reads that block's.
#pragma once

#include "gpu/device/kernel.h"
#include "gpu/particles/position.h"

namespace spindrift {

// In cells, from -4 up to 4.
struct Places {
  VectorOut even, odd;

  // Those that serve the block of the particle in `slot`.
  SD_INLINE VectorIn Around(int32_t slot) const {
    const auto pick = [&](Out<float> of_even, Out<float> of_odd) SD_LAMBDA {
      return In<float>{of_even[slot] >= -2 && of_even[slot] < 2 ? of_even.data : of_odd.data};
    };
    return {pick(even.x, odd.x), pick(even.y, odd.y), pick(even.z, odd.z)};
  }
};

struct FindPlaces {
  PositionView position;
  Places places;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    const auto from = [&](uint32_t centre, In<uint32_t> low_words) SD_LAMBDA {
      constexpr int kSpare = 32 - (kCellBits + 3);
      const auto words = (at.Load(low_words) - (centre << kCellBits)) << kSpare;
      return Convert<float, W>(Convert<int32_t, W>(words)) * (1 / (kCellUnits * (1 << kSpare)));
    };
    at.Store(places.even,
             {from(2, position.x.low), from(2, position.y.low), from(2, position.z.low)});
    at.Store(places.odd,
             {from(6, position.x.low), from(6, position.y.low), from(6, position.z.low)});
  }
};

// 1 - (distance / radius)², for an offset in cells. Neighbours are those where it is above zero.
template <int W>
SD_INLINE Wide<float, W> Nearness(const Vec3<Wide<float, W>>& offset) {
  return Fma(-offset.z, offset.z, Fma(-offset.y, offset.y, Fma(-offset.x, offset.x, Splat<W>(1))));
}
// Exactly the negative of that.
template <int W>
SD_INLINE Wide<float, W> Farness(const Vec3<Wide<float, W>>& offset) {
  return Fma(offset.z, offset.z, Fma(offset.y, offset.y, Fma(offset.x, offset.x, Splat<W>(-1))));
}

}  // namespace spindrift
