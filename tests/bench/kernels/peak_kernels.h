// Kernels that do nothing but arithmetic, and nothing but move memory.
#pragma once

#include "gpu/device/kernel.h"

namespace spindrift::bench {

struct Multiply {
  // Enough at once to hide an FMA's latency on two units.
  static constexpr int kChains = 12, kRounds = 2000;

  Out<float> values;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    Wide<float, W> chains[kChains];
    Wide<float, W> sum = at.Load(values);
    for (int i = 0; i < kChains; ++i) chains[i] = sum + static_cast<float>(i);
    for (int round = 0; round < kRounds; ++round) {
      SD_UNROLL
      for (Wide<float, W>& chain : chains) chain = Fma(chain, Splat<W>(0.5F), sum);
    }
    for (const Wide<float, W>& chain : chains) sum += chain;
    at.Store(values, sum);
  }
};

struct Increment {
  Out<float> values;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    at.Store(values, at.Load(values) + 1.0F);
  }
};

}  // namespace spindrift::bench
