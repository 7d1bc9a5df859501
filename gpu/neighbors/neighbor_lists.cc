#include "gpu/neighbors/neighbor_lists.h"

#include "gpu/neighbors/list_kernels.h"

namespace spindrift {
namespace {

// The longest list that fits in a tile. A liquid particle has about 33 neighbours, and a packed
// grain has up to 47.
constexpr int32_t kTileRows = 48;

}  // namespace

NeighborLists::NeighborLists(Device& device, bool needs_lists)
    : device_(device),
      needs_lists_(needs_lists),
      numbering_(device),
      block_count_(device),
      cell_starts_(device),
      block_cells_(device),
      block_keys_(device),
      occupied_(device),
      links_(device),
      group_starts_(device),
      group_blocks_(device),
      cursor_(device),
      spans_(device),
      entries_(device),
      filled_(device) {}

absl::Status NeighborLists::Start(ParticleSet& set, const CoreAttributes& core, CellSort& sort) {
  group_count_ = 0;
  owned_ = set.owned();
  const int32_t count = set.all().end;
  if (count == 0) {
    size_ = {};
    return absl::OkStatus();
  }
  const In<CellKey> keys = sort.KeysWithGhosts(set, core);
  RETURN_IF_ERROR(IndexCells(keys, count));
  if (!needs_lists_) {
    device_.Launch("grid.describe_blocks", {0, capacity_.blocks},
                   DescribeBlocks{keys, grid(), block_count_});
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(FormGroups(keys));
  // The local positions reuse the memory that the sort and the prefix sum have finished with.
  const auto [x, y] = sort.BorrowScratch(count);
  const Out<float> z = {reinterpret_cast<float*>(numbering_.Counts(count).data)};
  view_.positions = {{x, y, z}, {{x.data + count}, {y.data + count}, {z.data + count}}};
  device_.Launch("grid.places", set.all(), FindLocalPositions{set[core.position], view_.positions});
  FillLists();
  return absl::OkStatus();
}

absl::Status NeighborLists::Finish(ParticleSet& set, const CoreAttributes& core, CellSort& sort) {
  if (set.all().end == 0) return absl::OkStatus();
  if (device_.is_async()) RETURN_IF_ERROR(ReadSize());
  if (!size_.FitsIn(capacity_)) RETURN_IF_ERROR(Start(set, core, sort));
  while (needs_lists_) {
    ASSIGN_OR_RETURN(const Tally needed, filled_.Await());
    untiled_entries_ = needed.sum;
    if (std::cmp_less_equal(tiled_entries_ + untiled_entries_, entries_.capacity())) break;
    FillLists();
  }
  view_ = {view_.positions, spans_, entries_, group_count_ - 1};
  return absl::OkStatus();
}

absl::Status NeighborLists::ReadSize() {
  ASSIGN_OR_RETURN(const int64_t total, numbering_.AwaitTotal());
  size_ = GridSize::Of(total);
  if (size_.blocks < 1 << (32 - kSideBits)) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      "the particles are too scattered for one partition; use more partitions");
}

absl::Status NeighborLists::IndexCells(In<CellKey> keys, int32_t count) {
  device_.Launch("grid.mark_cells", {0, count}, MarkCellStarts{keys, numbering_.Counts(count)});
  numbering_.Start("grid.scan");
  if (!device_.is_async()) RETURN_IF_ERROR(ReadSize());
  capacity_ = size_;
  if (device_.is_async())
    capacity_ = {size_.cells + size_.cells / 8 + 64, size_.blocks + size_.blocks / 8 + 16};
  block_count_.Reserve(1);
  cell_starts_.Reserve(capacity_.cells + 1);
  block_cells_.Reserve(capacity_.blocks + 1);
  block_keys_.Reserve(capacity_.blocks);
  occupied_.Reserve(capacity_.blocks);
  if (needs_lists_) links_.Reserve(int64_t{capacity_.blocks} * kLinksPerBlock);
  device_.Launch("grid.record_cells", {0, count + 1},
                 RecordCellStarts{numbering_.offsets(), count, capacity_, grid(), block_count_});
  return absl::OkStatus();
}

absl::Status NeighborLists::FormGroups(In<CellKey> keys) {
  const BlockGroups groups{owned_, device_.lanes()};
  const Domain blocks = {0, capacity_.blocks};
  const Out<int64_t> counts = groups.lanes > 1 ? numbering_.Counts(blocks.end) : Out<int64_t>{};
  device_.Launch("grid.describe_blocks", blocks,
                 DescribeBlocks{keys, grid(), block_count_, groups, counts});
  int64_t group_count = owned_.end - owned_.begin;
  if (groups.lanes > 1) {
    ASSIGN_OR_RETURN(group_count, numbering_.Scan("grid.scan"));
  }
  group_count_ = static_cast<int32_t>(group_count);
  group_starts_.Reserve(group_count + 1);
  group_blocks_.Reserve(group_count);
  spans_.Reserve(group_count);
  device_.Launch("grid.link_blocks", blocks,
                 LinkBlocks{grid(), block_count_, groups, counts, group_starts_, group_blocks_});
  return absl::OkStatus();
}

void NeighborLists::FillLists() {
  const int32_t rows = device_.is_async() ? kTileRows : 0;
  tiled_entries_ = int64_t{(group_count_ + kWarpSize - 1) / kWarpSize} * kWarpSize * rows;
  entries_.Reserve(tiled_entries_ + untiled_entries_);
  cursor_.Assign({&tiled_entries_, 1});
  // Groups of one particle are launched without `group_starts_`. They do not need it, and it is
  // unwritten if the grid exceeded its capacity.
  device_.Launch(
      "neighbors.search", device_.lanes() > 1 ? groups() : owned_,
      FillNeighborLists{view_.positions, grid(), block_count_, group_blocks_, rows, cursor_,
                        static_cast<int64_t>(entries_.capacity()), spans_, entries_});
  filled_.Take();
}

}  // namespace spindrift
