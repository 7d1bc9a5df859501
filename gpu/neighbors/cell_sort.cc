#include "gpu/neighbors/cell_sort.h"

namespace spindrift {

void CellSort::Sort(ParticleSet& set, const CoreAttributes& core, KeyRange kept,
                    int32_t kept_count) {
  Device& device = set.device();
  const int32_t candidates = set.owned_count();
  const PositionView position = set[core.position];
  count_ = kept_count;
  keys_.Reserve(candidates);
  sorted_keys_.Reserve(candidates);
  slots_.Reserve(size_t{2} * candidates);
  int32_t* sorted_slots = slots_.data() + candidates;
  device.Launch("grid.keys", {0, candidates},
                MakeSortKeys{position, set.owned().begin, kept, keys_, slots_});
  device.SortPairs("grid.sort", keys_.data(), slots_.data(), sorted_keys_.data(), sorted_slots,
                   candidates, bits_.Guess(keys_, candidates));
  device.Launch(
      "grid.order_cells", {0, count_},
      OrderWithinCells{sorted_keys_, {sorted_slots}, count_, position.x.low, set[core.id], slots_});
}

In<CellKey> CellSort::KeysWithGhosts(ParticleSet& set, const CoreAttributes& core) {
  if (set.ghost_count() == 0) return sorted_keys_;
  keys_.Reserve(set.all().end);
  slots_.Reserve(set.all().end);
  set.device().Launch("grid.keys", set.all(),
                      MakeSortKeys{set[core.position], 0, KeyRange{}, keys_, slots_});
  return keys_;
}

std::array<Out<float>, 2> CellSort::BorrowScratch(int32_t count) {
  keys_.Reserve(count);
  slots_.Reserve(size_t{2} * count);
  return {{{reinterpret_cast<float*>(keys_.data())}, {reinterpret_cast<float*>(slots_.data())}}};
}

}  // namespace spindrift
