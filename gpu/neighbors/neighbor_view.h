// How a lane kernel visits neighbours.
//
// The particles of a group share one list: every particle within the radius of any of them, in the
// global order, themselves included. Each entry is broadcast against all lanes. For a lane that it
// is too far from, `falloff` is exactly zero, so a term that has it as a factor adds nothing and
// every lane count gives the same sums. Two things keep that exact: what kernels multiply by it is
// finite, and a finished sum goes through Settled().
#pragma once

#include "gpu/neighbors/places.h"

namespace spindrift {

struct ListSpan {
  int64_t begin;
  int32_t count;
  // From one entry to the next. It is over one only for a group of one lane.
  int32_t stride;

  SD_INLINE int64_t at(int32_t n) const { return begin + int64_t{n} * stride; }
};

template <int W>
struct Neighbor {
  int32_t slot;
  // From each lane to the neighbour, in cells, which are as wide as the radius.
  Vec3<Wide<float, W>> offset;
  // max(0, 1 - (distance / radius)²)
  Wide<float, W> falloff;

  SD_INLINE Wide<float, W> distance_squared() const { return Dot(offset, offset); }
};

// A particle is a neighbour of those that see its bit.
struct Sight {
  int32_t bit, sees;
};

struct NeighborView {
  Places places;
  In<ListSpan> spans;
  In<int32_t> entries;
  int32_t last_group;
  // By object. Null where all see all.
  In<Sight> sights = {};
  In<int32_t> object = {};

  template <int W, class Visit>
  SD_INLINE void ForEach(Lanes<W> at, const Visit& visit) const {
    if (sights.data == nullptr) return ForEachInRange(at, visit);
    Wide<int32_t, W> sees = {};
    for (int lane = 0; lane < W; ++lane)
      SetLane<W>(sees, lane, sights[object[at.first + Min(lane, at.count - 1)]].sees);
    ForEachInRange(at, [&](Neighbor<W> other) SD_LAMBDA {
      other.falloff =
          (sees & sights[object[other.slot]].bit) != 0 ? other.falloff : Wide<float, W>{};
      visit(other);
    });
  }

  // Whatever the sights.
  template <int W, class Visit>
  SD_INLINE void ForEachInRange(Lanes<W> at, const Visit& visit) const {
    const VectorIn near = places.Around(at.first);
    const auto own = at.Load(near);
    const ListSpan span = spans[at.group];
    if constexpr (W > 1) {
      // Lists lie in the order in which threads made them, which a processor cannot foresee.
      const ListSpan later = spans[Min(at.group + 2, last_group)];
      for (int64_t entry = later.begin; entry < later.begin + later.count; entry += 16)
        __builtin_prefetch(entries.data + entry);
    }
    const int32_t stride = W > 1 ? 1 : span.stride;
    const int64_t end = span.begin + int64_t{span.count} * stride;
    for (int64_t entry = span.begin; entry < end; entry += stride) {
      const int32_t slot = entries[entry];
      const auto offset = Splat<W>(near[slot]) - own;
      visit(Neighbor<W>{slot, offset, Max(Nearness<W>(offset), Wide<float, W>{})});
    }
  }
};

// A sum that underflows is -0 until a zero from an idle lane is added to it. This makes it +0
// whether or not one was.
template <class T>
SD_INLINE T Settled(const T& sum) {
  return sum + T{};
}

}  // namespace spindrift
