// Kernels that do nothing but arithmetic, and nothing but move memory.
#pragma once

#include "gpu/device/kernel.h"

namespace spindrift::bench {

// Some processors add on units of their own, beside those that multiply.
struct Calculate {
  static constexpr int kOperations = 24'000;

  Out<float> values;
  bool also_adds;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    at.Store(values, also_adds ? Run<W, true>(at.Load(values)) : Run<W, false>(at.Load(values)));
  }

 private:
  template <int W, bool kAlsoAdds>
  static SD_INLINE Wide<float, W> Run(Wide<float, W> sum) {
    // As many independent chains as the registers hold, to hide the instructions' latency.
    constexpr int kPairs = W == 16 ? 12 : 6;
    Wide<float, W> chains[kPairs][2];
    SD_UNROLL
    for (int i = 0; i < kPairs; ++i) {
      chains[i][0] = sum + static_cast<float>(i);
      chains[i][1] = sum - static_cast<float>(i + 1);
    }
    for (int round = 0; round < kOperations / 2 / kPairs; ++round) {
      SD_UNROLL
      for (auto& [first, second] : chains) {
        first = Fma(first, Splat<W>(0.5F), sum);
        second = kAlsoAdds ? second + sum : Fma(second, Splat<W>(0.5F), sum);
      }
    }
    SD_UNROLL
    for (const auto& [first, second] : chains) sum += first + second;
    return sum;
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
