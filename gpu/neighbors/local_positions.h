// Block-local positions as floats, from which a neighbour's offset takes one exact subtraction.
//
// A float can represent every position unit over a range of eight cells, which covers a block and
// two cells on either side of it. Each axis therefore has two arrays of coordinates that wrap every
// eight cells: one centred on the even blocks, and one on the odd blocks. A group never spans two
// blocks, so it reads the arrays that are centred on its own.
#pragma once

#include "gpu/device/kernel.h"
#include "gpu/particles/position.h"

namespace spindrift {

// The coordinates are in cells, in [-4, 4).
struct LocalPositions {
  VectorOut even, odd;

  // Returns the arrays that are centred on the block of the particle in `slot`.
  SD_INLINE VectorIn ForBlockOf(int32_t slot) const {
    const auto pick = [&](Out<float> of_even, Out<float> of_odd) SD_LAMBDA {
      return In<float>{of_even[slot] >= -2 && of_even[slot] < 2 ? of_even.data : of_odd.data};
    };
    return {pick(even.x, odd.x), pick(even.y, odd.y), pick(even.z, odd.z)};
  }
};

struct FindLocalPositions {
  PositionView position;
  LocalPositions positions;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    const auto from = [&](uint32_t centre, In<uint32_t> low_words) SD_LAMBDA {
      constexpr int kSpareBits = 32 - (kCellBits + 3);
      const auto words = (at.Load(low_words) - (centre << kCellBits)) << kSpareBits;
      return Convert<float, W>(Convert<int32_t, W>(words)) * (1 / (kCellUnits * (1 << kSpareBits)));
    };
    at.Store(positions.even,
             {from(2, position.x.low), from(2, position.y.low), from(2, position.z.low)});
    at.Store(positions.odd,
             {from(6, position.x.low), from(6, position.y.low), from(6, position.z.low)});
  }
};

// Returns 1 - (distance / radius)² for an offset in cells. It is positive exactly for neighbours.
template <int W>
SD_INLINE Wide<float, W> SignedFalloff(const Vec3<Wide<float, W>>& offset) {
  return Fma(-offset.z, offset.z, Fma(-offset.y, offset.y, Fma(-offset.x, offset.x, Splat<W>(1))));
}
// Returns exactly the negative of SignedFalloff.
template <int W>
SD_INLINE Wide<float, W> NegatedFalloff(const Vec3<Wide<float, W>>& offset) {
  return Fma(offset.z, offset.z, Fma(offset.y, offset.y, Fma(offset.x, offset.x, Splat<W>(-1))));
}

}  // namespace spindrift
