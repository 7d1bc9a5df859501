#include "gpu/grid/multigrid.h"

#include <numeric>

#include "gpu/model/tuning/grid.h"

namespace spindrift {
namespace {

void ReplaceByParents(std::vector<CellKey>& keys) {
  for (CellKey& key : keys) key = ParentKey(key);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
}

// Whether every cut also lies between two blocks of the next coarser level.
bool CutsNoParent(std::span<const CellKey> ends) {
  return std::ranges::all_of(
      ends, [](CellKey end) { return end == kNoCell || (end >> kPathBits & 7) == 0; });
}

}  // namespace

Multigrid::Multigrid(BlockLayout& finest, std::span<Device* const> devices)
    : devices_(devices), transport_(finest.transport()), inbox_(*devices[0]) {
  levels_.emplace_back().layout = &finest;
}

Multigrid::Level& Multigrid::PrepareLevel(size_t number, bool is_replicated) {
  if (number == levels_.size()) {
    std::vector<int> of_partitions;
    for (const GridPart& part : *levels_[0].layout) of_partitions.push_back(part.device_number);
    std::vector<int> of_devices(devices_.size());
    std::iota(of_devices.begin(), of_devices.end(), 0);
    layouts_.push_back({{devices_, of_partitions, transport_}, {devices_, of_devices, transport_}});
    levels_.emplace_back();
  }
  Level& level = levels_[number];
  if (level.is_replicated != is_replicated) level = {.is_replicated = is_replicated};
  Layouts& layouts = layouts_[number - 1];
  level.layout = is_replicated ? &layouts.replicated : &layouts.distributed;
  return level;
}

void Multigrid::LayOut(std::span<const CellKey> keys, std::span<const CellKey> bulk,
                       const GridCuts& cuts) {
  keys_.assign(keys.begin(), keys.end());
  bulk_.assign(bulk.begin(), bulk.end());
  ends_.assign(cuts.ends.begin(), cuts.ends.end());
  for (level_count_ = 1; level_count_ < kMaxMultigridLevels;) {
    const size_t number = level_count_++;
    const bool is_replicated = levels_[number - 1].is_replicated || !CutsNoParent(ends_);
    Level& level = PrepareLevel(number, is_replicated);
    ReplaceByParents(keys_);
    for (CellKey& end : ends_) end = end == kNoCell ? end : ParentKey(end);
    is_replicated ? level.layout->Replicate(keys_)
                  : level.layout->Distribute(keys_, {ends_, cuts.first});
    for (CellValues* values : {&level.right_side, &level.x, &level.scratch})
      values->Fit(*level.layout);
    LinkToParents(number - 1);
    // A cell of level 2 is a block of level 0.
    if (number > 2) ReplaceByParents(bulk_);
    const size_t cells = bulk_.size() * (number == 1 ? 8 : 1);
    level.is_revisited = cells >= kMinRevisitedCells;
    if (number >= 2 && cells <= kMaxCoarsestCells) break;
  }
  levels_[level_count_ - 1].is_revisited = false;
  for (size_t number = 0; number < level_count_; ++number) {
    Level& level = levels_[number];
    level.system.conductance.Fit(*level.layout);
    level.system.leak.Fit(*level.layout);
    level.diagonal.Fit(*level.layout);
  }
}

const GridPart& Multigrid::ParentPart(size_t number, const GridPart& part) const {
  const Level& coarse = levels_[number + 1];
  return (*coarse.layout)[coarse.is_replicated ? part.device_number : part.index];
}

void Multigrid::LinkToParents(size_t number) {
  Level& level = levels_[number];
  for (const GridPart& part : *level.layout) {
    if (std::ssize(level.parents) == part.index) level.parents.emplace_back(part.device);
    level.parents[part.index].Reserve(part.slots());
    part.device.Launch(
        "multigrid.link", part.own_blocks(),
        FindParents{part.blocks(), ParentPart(number, part).blocks(), level.parents[part.index]});
  }
}

bool Multigrid::Gathers(size_t number) const {
  return levels_[number + 1].is_replicated && !levels_[number].is_replicated &&
         (devices_.size() > 1 || !transport_.is_single_rank());
}

absl::Status Multigrid::Gather(const BlockLayout& layout, CellValues& values) {
  const GridPart& first = layout[0];
  const int32_t words = first.slots() * kBlockCells;
  const auto deliver = [&](const auto& packet_for) {
    packets_.clear();
    for (int i = 1; i < layout.size(); ++i) packets_.push_back(packet_for(layout[i]));
    return packets_.empty() ? absl::OkStatus() : transport_.Deliver(packets_);
  };
  inbox_.Reserve(int64_t{words} * (layout.size() - 1));
  const auto inbox_of = [&](int index) { return inbox_.data() + int64_t{words} * (index - 1); };
  RETURN_IF_ERROR(deliver([&](const GridPart& part) {
    return Packet{&part.device, values.words(part), &first.device, inbox_of(part.index), words};
  }));
  for (int i = 1; i < layout.size(); ++i)
    first.device.Launch("partition.merge", {0, words},
                        AddColumn{{inbox_of(i)}, {values.words(first)}});
  RETURN_IF_ERROR(
      transport_.AllReduceSum(first.device, values.words(first), words, /*are_counts=*/false));
  return deliver([&](const GridPart& part) {
    return Packet{&first.device, values.words(first), &part.device, values.words(part), words};
  });
}

absl::Status Multigrid::Coarsen(size_t number) {
  Level& fine = levels_[number];
  Level& coarse = levels_[number + 1];
  PoissonSystem& system = coarse.system;
  system.conductance.Clear(*coarse.layout);
  system.leak.Clear(*coarse.layout);
  coarse.right_side.Clear(*coarse.layout);
  for (const GridPart& part : *fine.layout) {
    const GridPart& parent = ParentPart(number, part);
    part.device.Launch("multigrid.coarsen", part.own_blocks(),
                       RestrictFaces{fine.parents[part.index], fine.system.conductance[part],
                                     kCoarseOperatorScale, system.conductance[parent]});
    part.device.Launch("multigrid.coarsen_leaks", part.own_blocks(),
                       Restrict{fine.parents[part.index], fine.system.leak[part], kCoarseLeakScale,
                                system.leak[parent]});
  }
  if (!Gathers(number)) return coarse.layout->ExchangeHalos(system.conductance);
  for (CellValues& axis : system.conductance.axes) RETURN_IF_ERROR(Gather(*coarse.layout, axis));
  return Gather(*coarse.layout, system.leak);
}

absl::Status Multigrid::Assemble(float screening) {
  for (size_t number = 0; number < level_count_; ++number, screening *= 4) {
    Level& level = levels_[number];
    for (const GridPart& part : *level.layout) {
      part.device.Launch("multigrid.diagonal", part.own_cells(),
                         SumDiagonal{part.blocks(), level.system.conductance[part],
                                     level.system.leak[part], screening, level.diagonal[part]});
    }
    if (number + 1 < level_count_) RETURN_IF_ERROR(Coarsen(number));
  }
  return absl::OkStatus();
}

absl::Status Multigrid::Cycle(CellValues& right_side, CellValues& x, CellValues& scratch) {
  // A cycle is most of a step's launches. As a batch of its own, every one shares a CUDA graph.
  devices_[0]->EndRound();
  RETURN_IF_ERROR(Visit(0, right_side, x, scratch, /*starts_at_zero=*/true));
  devices_[0]->EndRound();
  return absl::OkStatus();
}

absl::Status Multigrid::Sweep(Level& level, CellValues& right_side, CellValues* x, float weight,
                              CellValues& next) {
  if (x != nullptr) RETURN_IF_ERROR(level.layout->ExchangeHalos(*x));
  // The cpu divides a launch among threads by how long the last one with its label took.
  const char* label = &level != &levels_[0] ? (&level == &levels_[1] ? "multigrid.sweep_middle"
                                                                     : "multigrid.sweep_coarse")
                      : x == nullptr        ? "multigrid.first_sweep"
                                            : "multigrid.sweep";
  for (const GridPart& part : *level.layout) {
    part.device.Launch(label, part.own_cells(),
                       JacobiSweep{level.ViewOf(part), right_side[part],
                                   x == nullptr ? Out<float>{} : (*x)[part], weight, next[part]});
  }
  return absl::OkStatus();
}

absl::Status Multigrid::CorrectFromCoarse(size_t number, CellValues& right_side, CellValues& x,
                                          CellValues& scratch) {
  Level& level = levels_[number];
  Level& coarse = levels_[number + 1];
  RETURN_IF_ERROR(level.layout->ExchangeHalos(x));
  if (Gathers(number)) coarse.right_side.Clear(*coarse.layout);
  for (const GridPart& part : *level.layout) {
    part.device.Launch("multigrid.residual", part.own_cells(),
                       ApplyPoisson{level.ViewOf(part), right_side[part], x[part], scratch[part]});
    part.device.Launch("multigrid.restrict", part.own_blocks(),
                       Restrict{level.parents[part.index], scratch[part], 1,
                                coarse.right_side[ParentPart(number, part)]});
  }
  if (Gathers(number)) RETURN_IF_ERROR(Gather(*coarse.layout, coarse.right_side));
  for (int visit = 0; visit < (coarse.is_revisited ? 2 : 1); ++visit)
    RETURN_IF_ERROR(Visit(number + 1, coarse.right_side, coarse.x, coarse.scratch, visit == 0));
  for (const GridPart& part : *level.layout) {
    part.device.Launch(
        "multigrid.prolong", part.own_cells(),
        Prolong{level.parents[part.index], coarse.x[ParentPart(number, part)], x[part]});
  }
  return absl::OkStatus();
}

absl::Status Multigrid::Visit(size_t number, CellValues& right_side, CellValues& x,
                              CellValues& scratch, bool starts_at_zero) {
  Level& level = levels_[number];
  const auto smooth = [&](CellValues* start, float first, float second) {
    RETURN_IF_ERROR(Sweep(level, right_side, start, first, scratch));
    return Sweep(level, right_side, &scratch, second, x);
  };
  RETURN_IF_ERROR(smooth(starts_at_zero ? nullptr : &x, kJacobiWeights[0], kJacobiWeights[1]));
  if (number + 1 < level_count_) {
    RETURN_IF_ERROR(CorrectFromCoarse(number, right_side, x, scratch));
  } else {
    for (int pair = 0; pair < kExtraCoarsestPairs; ++pair)
      RETURN_IF_ERROR(smooth(&x, kJacobiWeights[0], kJacobiWeights[1]));
  }
  return smooth(&x, kJacobiWeights[1], kJacobiWeights[0]);
}

}  // namespace spindrift
