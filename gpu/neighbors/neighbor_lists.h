// Builds the sparse grid and the neighbour lists of one partition's particles.
#pragma once

#include "gpu/device/pending_tally.h"
#include "gpu/neighbors/cell_index.h"
#include "gpu/neighbors/cell_sort.h"
#include "gpu/neighbors/neighbor_view.h"

namespace spindrift {

// Each owned particle has a list. Its neighbours may be owned particles or ghosts.
class NeighborLists {
 public:
  // Without `needs_lists` it builds only cells().
  explicit NeighborLists(Device& device, bool needs_lists = true);

  // The set must be in the order of `sort`, and its ghosts must have their positions. Start does
  // not wait for a GPU. It speculates that about the capacity of the previous lists is enough, and
  // Finish repeats the work if it was not.
  absl::Status Start(ParticleSet& set, const CoreAttributes& core, CellSort& sort);
  absl::Status Finish(ParticleSet& set, const CoreAttributes& core, CellSort& sort);

  // The domain to launch a neighbour kernel on, and the views that it reads. They are valid until
  // the set is next reordered.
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
  const bool needs_lists_;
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
  // The grid's size as last read from the device, and the capacity that is reserved for it.
  GridSize size_, capacity_;
  // The number of list entries in the tiles, and after them; see FillNeighborLists.
  int64_t tiled_entries_ = 0, untiled_entries_ = 0;
  Domain owned_;
  int32_t group_count_ = 0;
  NeighborView view_;
};

}  // namespace spindrift
