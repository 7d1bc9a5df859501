#pragma once

#include "gpu/device/pending_tally.h"
#include "gpu/neighbors/cell_index.h"
#include "gpu/neighbors/cell_sort.h"
#include "gpu/neighbors/neighbor_view.h"

namespace spindrift {

// The neighbours of a set's owned particles, among all its slots.
class NeighborLists {
 public:
  explicit NeighborLists(Device& device);

  // The set is in the order of `sort`, and its ghosts have their positions.
  // A GPU is not waited for between the two: it works in the room that the last lists took, and
  // Finish has it start again where that was too little.
  absl::Status Start(ParticleSet& set, const CoreAttributes& core, CellSort& sort);
  absl::Status Finish(ParticleSet& set, const CoreAttributes& core, CellSort& sort);

  // What to launch a kernel on, and what it reads. Valid until the set is next reordered.
  Domain groups() const { return {0, group_count_, group_starts_}; }
  const NeighborView& view() const { return view_; }
  CellIndex cells() { return {grid(), size_.blocks}; }

 private:
  absl::Status ReadSize();
  absl::Status IndexCells(In<CellKey> keys, int32_t count);
  absl::Status FormGroups(In<CellKey> keys);
  void FillLists();
  GridView grid() { return {cell_starts_, block_cells_, block_keys_, occupied_, links_}; }

  Device& device_;
  PrefixSum numbering_;
  Buffer<int32_t> block_count_, cell_starts_, block_cells_;
  Buffer<CellKey> block_keys_;
  Buffer<uint64_t> occupied_;
  Buffer<uint32_t> links_;
  Buffer<int32_t> group_starts_, group_blocks_;
  Buffer<int64_t> cursor_;
  Buffer<ListSpan> spans_;
  Buffer<int32_t> entries_;
  PendingTally filled_;
  // As last read from the device, and as reserved.
  GridSize size_, room_;
  // In the tiles, and after them; see FillNeighborLists.
  int64_t tiled_entries_ = 0, loose_entries_ = 0;
  Domain owned_;
  int32_t group_count_ = 0;
  NeighborView view_;
};

}  // namespace spindrift
