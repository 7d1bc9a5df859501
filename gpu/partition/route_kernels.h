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
};

// A router's Route(i, send) calls send(partition, count) once for each partition to which the
// `count` items starting at i must go.

// Routes a particle that has left the partition's cells to its new owner. The items are slots.
struct MigrantRouter {
  Ownership cells;
  PositionView position;

  template <class Send>
  SD_INLINE void Route(int32_t i, const Send& send) const {
    const CellKey key = KeyOf(CellOf(position[i]));
    if (!cells.own.Contains(key)) send(cells.OwnerOf(key), 1);
  }
};

// Routes a particle, as a ghost, to every other partition that owns a cell adjacent to its own. The
// items are indices in the sorted order.
struct GhostRouter {
  Ownership cells;
  In<CellKey> keys;
  int32_t items;

  template <class Send>
  SD_INLINE void Route(int32_t i, const Send& send) const {
    // A cell's first particle routes all the particles of the cell.
    const int32_t end = EndOfCellAt(keys, items, i);
    if (end == i) return;
    const Coordinates cell = CellOf(keys[i]);
    // The blocks of two opposite corners bound the keys of all 27 cells.
    if (cells.own.Contains(KeyOf(Adjacent(cell, 0)) & ~kPathMask) &&
        cells.own.Contains(KeyOf(Adjacent(cell, 26)) | kPathMask)) {
      return;
    }
    int32_t sent[27];
    int count = 0;
    for (uint32_t side = 0; side < 27; ++side) {
      const CellKey key = KeyOf(Adjacent(cell, side));
      if (cells.own.Contains(key)) continue;
      const int32_t owner = cells.OwnerOf(key);
      bool known = false;
      for (int n = 0; n < count; ++n) known = known || sent[n] == owner;
      if (known) continue;
      sent[count++] = owner;
      send(owner, end - i);
    }
  }
};

template <class Router>
struct CountRoutes {
  Router router;
  int32_t first_item;
  Out<int64_t> counts;

  SD_INLINE void operator()(int32_t i) const {
    int64_t total = 0;
    router.Route(first_item + i,
                 [&](int32_t /*partition*/, int32_t count) SD_LAMBDA { total += count; });
    counts.Set(i, total);
  }
};

template <class Router>
struct ListRoutes {
  Router router;
  int32_t first_item;
  In<int64_t> offsets;
  Out<uint64_t> destinations;
  Out<int32_t> items;

  SD_INLINE void operator()(int32_t i) const {
    int64_t next = offsets[i];
    if (next == offsets[i + 1]) return;
    router.Route(first_item + i, [&](int32_t partition, int32_t count) SD_LAMBDA {
      for (int32_t n = 0; n < count; ++n) {
        destinations.Set(next, static_cast<uint64_t>(partition));
        items.Set(next++, first_item + i + n);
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
