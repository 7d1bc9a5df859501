// How a lane kernel visits neighbours.
//
// The particles of a group share one list, as in a cluster pair list. It holds every particle
// within the interaction radius of any of them, themselves included, in the global order. Each
// entry is broadcast against all lanes. For a lane that the entry is too far from, `falloff` is
// exactly zero, so a term with `falloff` as a factor adds nothing, and every SIMD width gives the
// same sums. Two rules keep that exact: the term's other factors must be finite, and a finished sum
// must pass through CanonicalZero().
#pragma once

#include "gpu/neighbors/local_positions.h"

namespace spindrift {

// Where one group's list is stored in NeighborView::entries.
struct ListSpan {
  int64_t begin;
  int32_t count;
  // The distance between consecutive entries. It exceeds one only for a group of one lane.
  int32_t stride;

  SD_INLINE int64_t at(int32_t n) const { return begin + int64_t{n} * stride; }
};

template <int W>
struct Neighbor {
  int32_t slot;
  // The vector from each lane's particle to the neighbour, in cells. A cell is as wide as the
  // interaction radius.
  Vec3<Wide<float, W>> offset;
  // max(0, 1 - (distance / radius)²)
  Wide<float, W> falloff;

  SD_INLINE Wide<float, W> distance_squared() const { return Dot(offset, offset); }
};

// A filter like a collision filter. Particle B counts as a neighbour of particle A only if B's
// `category` has a bit in common with A's `mask`.
struct NeighborFilter {
  int32_t category, mask;
};

struct NeighborView {
  LocalPositions positions;
  In<ListSpan> spans;
  In<int32_t> entries;
  int32_t last_group;
  // The filter of each object, or null if nothing is filtered. `object` gives each slot's object.
  In<NeighborFilter> filters = {};
  In<int32_t> object = {};

  template <int W, class Visit>
  SD_INLINE void ForEach(Lanes<W> at, const Visit& visit) const {
    if (filters.data == nullptr) return ForEachInRange(at, visit);
    Wide<int32_t, W> mask = {};
    for (int lane = 0; lane < W; ++lane)
      SetLane<W>(mask, lane, filters[object[at.first + Min(lane, at.count - 1)]].mask);
    ForEachInRange(at, [&](Neighbor<W> other) SD_LAMBDA {
      other.falloff =
          (mask & filters[object[other.slot]].category) != 0 ? other.falloff : Wide<float, W>{};
      visit(other);
    });
  }

  // Like ForEach, but ignores the filters.
  template <int W, class Visit>
  SD_INLINE void ForEachInRange(Lanes<W> at, const Visit& visit) const {
    const VectorIn local = positions.ForBlockOf(at.first);
    const auto own = at.Load(local);
    const ListSpan span = spans[at.group];
    if constexpr (W > 1) {
      // Lists are stored in the order in which threads made them, which the hardware prefetcher
      // cannot predict.
      const ListSpan later = spans[Min(at.group + 2, last_group)];
      for (int64_t entry = later.begin; entry < later.begin + later.count; entry += 16)
        __builtin_prefetch(entries.data + entry);
    }
    const int32_t stride = W > 1 ? 1 : span.stride;
    const int64_t end = span.begin + int64_t{span.count} * stride;
    for (int64_t entry = span.begin; entry < end; entry += stride) {
      const int32_t slot = entries[entry];
      const auto offset = Splat<W>(local[slot]) - own;
      visit(Neighbor<W>{slot, offset, Max(SignedFalloff<W>(offset), Wide<float, W>{})});
    }
  }
};

// Turns -0 into +0. A sum that underflows can be -0 until the zero term of an out-of-range entry is
// added to it, and whether a lane has such an entry depends on the SIMD width.
template <class T>
SD_INLINE T CanonicalZero(const T& sum) {
  return sum + T{};
}

}  // namespace spindrift
