#pragma once

#include "gpu/neighbors/cell_index.h"
#include "gpu/neighbors/cell_sort.h"
#include "gpu/neighbors/neighbor_view.h"

namespace spindrift {

// The neighbours of a set's owned particles, among all its slots.
class NeighborLists {
 public:
  explicit NeighborLists(Device& device);

  // The set is in the order of `sort`, and its ghosts have their positions.
  absl::Status Build(ParticleSet& set, const CoreAttributes& core, CellSort& sort);

  // What to launch a kernel on, and what it reads. Valid until the set is next reordered.
  Domain groups() const { return {0, group_count_, group_starts_}; }
  const NeighborView& view() const { return view_; }
  CellIndex cells() { return {grid(), block_count_}; }

 private:
  absl::StatusOr<int32_t> IndexCells(In<CellKey> keys, int32_t count);
  absl::Status FormGroups(In<CellKey> keys, int32_t block_count, Domain owned);
  absl::Status FillLists(const Places& places);
  GridView grid() { return {cell_starts_, block_cells_, block_keys_, occupied_, links_}; }

  Device& device_;
  PrefixSum numbering_;
  Buffer<int32_t> cell_starts_, block_cells_;
  Buffer<CellKey> block_keys_;
  Buffer<uint64_t> occupied_;
  Buffer<uint32_t> links_;
  Buffer<int32_t> group_starts_, group_blocks_;
  Buffer<int64_t> cursor_;
  Buffer<ListSpan> spans_;
  Buffer<int32_t> entries_;
  int64_t entry_count_ = 0;
  int32_t block_count_ = 0;
  int32_t group_count_ = 0;
  NeighborView view_;
};

}  // namespace spindrift
