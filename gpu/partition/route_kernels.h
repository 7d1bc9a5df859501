// Kernels that decide which particles go to which partitions.
#pragma once

#include "gpu/neighbors/neighbor_view.h"
#include "gpu/neighbors/sort_kernels.h"
#include "gpu/particles/column_kernels.h"

namespace spindrift {

// Which partition owns each cell, and the range of the partition that holds this struct.
struct Ownership {
  // One past the last cell of each partition.
  In<CellKey> ends;
  int32_t partitions;
  KeyRange own;

  SD_INLINE int32_t OwnerOf(CellKey key) const { return LowerBound(ends, partitions, key + 1); }
  // Whether the partition owns every block that the box from one cell to another touches. It may
  // say no although it does, since it only bounds their keys.
  SD_INLINE bool SurelyOwns(const Coordinates& low, const Coordinates& high) const {
    const auto key_of = [](const Coordinates& cell) SD_LAMBDA {
      return BlockKey({cell.x >> 2, cell.y >> 2, cell.z >> 2});
    };
    return own.Contains(key_of(low)) && own.Contains(key_of(high) | kPathMask);
  }
};

// Items are routed in runs of this many. They lie close together, so one test clears most runs.
inline constexpr int32_t kRouteRun = 32;

SD_INLINE Domain RouteRunOf(const Domain& items, int32_t run) {
  const int32_t first = items.begin + run * kRouteRun;
  return {first, first + Min(kRouteRun, items.end - first)};
}

// A router's Route(run, send) calls send(partition, first, count) for each group of consecutive
// items that must go to a partition, in ascending order.

// Routes a particle that has left the partition's cells to its new owner. The items are slots.
struct MigrantRouter {
  Ownership cells;
  PositionView position;

  template <class Send>
  SD_INLINE void Route(const Domain& run, const Send& send) const {
    const Span x = SpanOf(position.x, run), y = SpanOf(position.y, run),
               z = SpanOf(position.z, run);
    if (cells.SurelyOwns({x.low, y.low, z.low}, {x.high, y.high, z.high})) return;
    for (int32_t i = run.begin; i < run.end; ++i) {
      const CellKey key = KeyOf(CellOf(position[i]));
      if (!cells.own.Contains(key)) send(cells.OwnerOf(key), i, 1);
    }
  }

 private:
  struct Span {
    uint32_t low, high;
  };

  static SD_INLINE Span SpanOf(const Int64View& axis, const Domain& run) {
    Span span = {~0U, 0};
    for (int32_t i = run.begin; i < run.end; ++i) {
      const uint32_t cell = CellOfWords(axis.low[i], axis.high[i]);
      span = {Min(span.low, cell), Max(span.high, cell)};
    }
    return span;
  }
};

// Routes a particle, as a ghost, to every other partition that owns a cell adjacent to its own. The
// items are indices in the sorted order.
struct GhostRouter {
  Ownership cells;
  In<CellKey> keys;
  int32_t items;

  template <class Send>
  SD_INLINE void Route(const Domain& run, const Send& send) const {
    for (int32_t first = run.begin, end = first; first < run.end; first = end) {
      const CellKey block = keys[first] & ~kPathMask;
      end = keys[run.end - 1] <= (block | kPathMask) ? run.end : first + 1;
      while (end < run.end && keys[end] <= (block | kPathMask)) ++end;
      const Coordinates corner = BlockOf(block) * 4;
      if (cells.SurelyOwns(Adjacent(corner, 0), corner + Coordinates{4, 4, 4})) continue;
      for (int32_t i = first; i < end; ++i) RouteCell(i, send);
    }
  }

 private:
  // A cell's first particle routes all the particles of the cell.
  template <class Send>
  SD_INLINE void RouteCell(int32_t i, const Send& send) const {
    const int32_t end = EndOfCellAt(keys, items, i);
    if (end == i) return;
    const Coordinates cell = CellOf(keys[i]);
    const Coordinates low = Adjacent(cell, 0), high = Adjacent(cell, 26);
    int32_t sent[27];
    int count = 0;
    const auto send_to_owner = [&](CellKey key) SD_LAMBDA {
      if (cells.own.Contains(key)) return;
      const int32_t owner = cells.OwnerOf(key);
      for (int n = 0; n < count; ++n) {
        if (sent[n] == owner) return;
      }
      sent[count++] = owner;
      send(owner, i, end - i);
    };
    // The 27 cells lie in at most eight blocks, and a cut seldom passes through one.
    for (uint32_t z = low.z >> 2; z <= high.z >> 2; ++z) {
      for (uint32_t y = low.y >> 2; y <= high.y >> 2; ++y) {
        for (uint32_t x = low.x >> 2; x <= high.x >> 2; ++x) {
          const CellKey block = BlockKey({x, y, z});
          if (cells.ends[cells.OwnerOf(block)] > (block | kPathMask)) {
            send_to_owner(block);
            continue;
          }
          for (uint32_t side = 0; side < 27; ++side) {
            const CellKey key = KeyOf(Adjacent(cell, side));
            if ((key & ~kPathMask) == block) send_to_owner(key);
          }
        }
      }
    }
  }
};

// Item n is the nth run of `items`.
template <class Router>
struct CountRoutes {
  Router router;
  Domain items;
  Out<int64_t> counts;

  SD_INLINE void operator()(int32_t run) const {
    int64_t total = 0;
    router.Route(RouteRunOf(items, run), [&](int32_t /*partition*/, int32_t /*first*/,
                                             int32_t count) SD_LAMBDA { total += count; });
    counts.Set(run, total);
  }
};

template <class Router>
struct ListRoutes {
  Router router;
  Domain items;
  In<int64_t> offsets;
  Out<uint64_t> destinations;
  Out<int32_t> listed;

  SD_INLINE void operator()(int32_t run) const {
    int64_t next = offsets[run];
    if (next == offsets[run + 1]) return;
    router.Route(RouteRunOf(items, run),
                 [&](int32_t partition, int32_t first, int32_t count) SD_LAMBDA {
                   for (int32_t n = 0; n < count; ++n) {
                     destinations.Set(next, static_cast<uint64_t>(partition));
                     listed.Set(next++, first + n);
                   }
                 });
  }
};

// Marks the particles that have been sent as dead, for ParticleSet::RemoveNegative.
struct MarkSent {
  In<int32_t> slots;
  Out<int32_t> marks;

  SD_INLINE void operator()(int32_t i) const { marks.Set(slots[i], -1); }
};

// Flags each tile of kWarpSize groups in which any group has a ghost for a neighbour. A list is
// sorted by slot, so only its first and last entries need to be checked.
struct MarkBorders {
  NeighborView neighbors;
  Domain owned;
  Out<int32_t> marks;

  SD_INLINE void operator()(int32_t tile) const {
    const int32_t last = Min((tile + 1) * kWarpSize - 1, neighbors.last_group);
    bool is_border = false;
    for (int32_t group = tile * kWarpSize; group <= last && !is_border; ++group) {
      const ListSpan span = neighbors.spans[group];
      is_border = neighbors.entries[span.begin] < owned.begin ||
                  neighbors.entries[span.at(span.count - 1)] >= owned.end;
    }
    marks.Set(tile, is_border ? 1 : 0);
  }
};

// Packs each particle's words into one row, so that all its attributes travel in one message.
struct PackMessages {
  In<int32_t> slots;
  ColumnList list;
  Out<uint32_t> rows;

  SD_INLINE void operator()(int32_t i) const {
    const int32_t slot = slots[i];
    for (int n = 0; n < list.count; ++n)
      rows.Set(int64_t{i} * list.count + n, list.columns[n][slot]);
  }
};

// Unpacks the rows into consecutive slots, skipping the slots in `kept`.
struct UnpackMessages {
  In<uint32_t> rows;
  Domain kept;
  ColumnList list;

  SD_INLINE void operator()(int32_t i) const {
    const int32_t slot = i < kept.begin ? i : i + (kept.end - kept.begin);
    for (int n = 0; n < list.count; ++n)
      list.columns[n].Set(slot, rows[int64_t{i} * list.count + n]);
  }
};

// Finds where each destination's items begin in the list that is sorted by destination.
struct FindRouteStarts {
  In<uint64_t> destinations;
  int32_t count;
  Out<int32_t> starts;

  SD_INLINE void operator()(int32_t partition) const {
    starts.Set(partition, LowerBound(destinations, count, static_cast<uint64_t>(partition)));
  }
};

}  // namespace spindrift
