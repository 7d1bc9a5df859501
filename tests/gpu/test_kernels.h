// Kernels for the tests, some with planted faults.
#pragma once

#include "gpu/neighbors/neighbor_view.h"

namespace spindrift::test {

// to[i] = from[i + shift] + 1. It races if they are one array and the shift is not zero.
struct AddOne {
  In<uint32_t> from;
  Out<uint32_t> to;
  int32_t shift = 0;

  SD_INLINE void operator()(int32_t i) const { to.Set(i, from[i + shift] + 1); }
};

// A race in which every order of the items gives the same result.
struct AllWriteFirst {
  Out<uint32_t> to;

  SD_INLINE void operator()(int32_t /*i*/) const { to.Set(0, 7); }
};

// Records the signs that Min, Max and Abs give to zeros of either sign.
struct CompareZeros {
  static constexpr int kResults = 10;

  In<float> values;
  Out<int32_t> signs;

  SD_INLINE void operator()(int32_t i) const {
    const float x = values[i];
    const double wide = x;
    const double results[kResults] = {
        Min(x, 0.0F),   Max(x, 0.0F),    Min(0.0F, x), Max(-0.0F, x), Min(wide, 0.0),
        Max(0.0, wide), Min(wide, -0.0), Min(x, -x),   Abs(x),        Abs(wide)};
    for (int n = 0; n < kResults; ++n)
      signs.Set(i * kResults + n, BitsOf(static_cast<float>(results[n])) < 0);
  }
};

// Shows a fault of nvcc 13.0: in a choice between partly initialised aggregates, it leaves
// `omitted` unset where C++ requires zero.
struct ChoosePartly {
  struct Point {
    double gap;
    Vec3f omitted;
  };
  Out<Point> points;

  SD_INLINE void operator()(int32_t i) const {
    const double gap = i;
    points.Set(i,
               i % 2 == 0 ? Point{gap} : Point{-gap});  // NOLINT(custom-partial-aggregate-choice)
  }
};

struct TallyIndices {
  SD_INLINE Tally operator()(int32_t i) const { return {i, i, 1}; }
};

SD_INLINE uint32_t FoldId(uint32_t digest, uint32_t id) { return digest * 31 + id + 1; }

// Counts each particle's neighbours, and digests their ids both as a set and as a sequence.
struct DigestNeighbors {
  NeighborView neighbors;
  In<uint32_t> id;
  Out<int32_t> count, set_digest, order_digest;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    uint32_t found[W][3] = {};
    neighbors.ForEach(at, [&](const Neighbor<W>& other) SD_LAMBDA {
      for (int lane = 0; lane < W; ++lane) {
        if (LaneOf<W>(other.falloff, lane) == 0) continue;
        ++found[lane][0];
        found[lane][1] += id[other.slot] * id[other.slot] * 2654435761U;
        found[lane][2] = FoldId(found[lane][2], id[other.slot]);
      }
    });
    for (int lane = 0; lane < at.count; ++lane) {
      count.Set(at.first + lane, static_cast<int32_t>(found[lane][0]));
      set_digest.Set(at.first + lane, static_cast<int32_t>(found[lane][1]));
      order_digest.Set(at.first + lane, static_cast<int32_t>(found[lane][2]));
    }
  }
};

}  // namespace spindrift::test
