#include "gpu/neighbors/neighbor_lists.h"

#include "gpu/neighbors/list_kernels.h"

namespace spindrift {

NeighborLists::NeighborLists(Device& device)
    : device_(device),
      numbering_(device),
      cell_starts_(device),
      block_cells_(device),
      block_keys_(device),
      occupied_(device),
      links_(device),
      group_starts_(device),
      group_blocks_(device),
      cursor_(device),
      spans_(device),
      entries_(device) {}

absl::Status NeighborLists::Build(ParticleSet& set, const CoreAttributes& core, CellSort& sort) {
  block_count_ = group_count_ = 0;
  const int32_t count = set.all().end;
  if (count == 0) return absl::OkStatus();
  const In<CellKey> keys = sort.KeysWithGhosts(set, core);
  SD_ASSIGN(block_count_, IndexCells(keys, count));
  SD_TRY(FormGroups(keys, block_count_, set.owned()));
  // The places take the memory that the sort and the numbering are done with.
  const auto [x, y] = sort.Lend(count);
  const Out<float> z = {reinterpret_cast<float*>(numbering_.Counts(count).data)};
  const Places places = {{x, y, z}, {{x.data + count}, {y.data + count}, {z.data + count}}};
  device_.Launch("grid.places", set.all(), FindPlaces{set[core.position], places});
  return FillLists(places);
}

absl::StatusOr<int32_t> NeighborLists::IndexCells(In<CellKey> keys, int32_t count) {
  device_.Launch("grid.mark_cells", {0, count}, MarkCellStarts{keys, numbering_.Counts(count)});
  SD_ASSIGN(const int64_t totals, numbering_.Scan("grid.scan"));
  const int64_t cell_count = static_cast<int32_t>(totals);
  const int64_t block_count = totals >> 32;
  if (block_count >= int64_t{1} << (32 - kSideBits)) {
    return absl::ResourceExhaustedError(
        "the particles are too scattered for one partition; use more partitions");
  }
  cell_starts_.Reserve(cell_count + 1);
  block_cells_.Reserve(block_count + 1);
  block_keys_.Reserve(block_count);
  occupied_.Reserve(block_count);
  links_.Reserve(block_count * kLinksPerBlock);
  device_.Launch("grid.record_cells", {0, count + 1},
                 RecordCellStarts{numbering_.offsets(), count, grid()});
  return static_cast<int32_t>(block_count);
}

absl::Status NeighborLists::FormGroups(In<CellKey> keys, int32_t block_count, Domain owned) {
  const BlockGroups groups{owned, device_.lanes()};
  device_.Launch("grid.describe_blocks", {0, block_count},
                 DescribeBlocks{keys, grid(), groups, numbering_.Counts(block_count)});
  SD_ASSIGN(const int64_t group_count, numbering_.Scan("grid.scan"));
  group_count_ = static_cast<int32_t>(group_count);
  group_starts_.Reserve(group_count + 1);
  group_blocks_.Reserve(group_count);
  spans_.Reserve(group_count);
  device_.Launch(
      "grid.link_blocks", {0, block_count},
      LinkBlocks{grid(), block_count, groups, numbering_.offsets(), group_starts_, group_blocks_});
  return absl::OkStatus();
}

absl::Status NeighborLists::FillLists(const Places& places) {
  while (true) {
    entries_.Reserve(entry_count_);
    const int64_t zero[] = {0};
    cursor_.Assign(zero);
    const auto capacity = static_cast<int64_t>(entries_.capacity());
    device_.Launch(
        "neighbors.search", groups(),
        FillNeighborLists{places, grid(), group_blocks_, cursor_, capacity, spans_, entries_});
    SD_ASSIGN(const Tally needed, device_.TakeTally());
    entry_count_ = needed.sum;
    if (entry_count_ <= capacity) break;
  }
  view_ = {places, spans_, entries_, group_count_ - 1};
  return absl::OkStatus();
}

}  // namespace spindrift
