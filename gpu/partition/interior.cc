#include "gpu/partition/interior.h"

#include "gpu/partition/route_kernels.h"

namespace spindrift {
namespace {

constexpr int32_t kBins = 256;
constexpr size_t kMostRuns = 4;

}  // namespace

absl::Status Interior::Find(const NeighborLists& lists, const Domain& owned) {
  const Domain groups = lists.groups();
  const int32_t each = groups.end / kBins + 1;
  borders_.Assign(std::array<int64_t, kBins>{});
  device_.Launch("partition.find_borders", {0, groups.end},
                 CountBorders{lists.view().spans, lists.view().entries, owned, each, borders_});
  SD_ASSIGN(const auto borders, host_borders_.Read(borders_.data(), kBins));
  inner_.clear();
  for (int32_t bin = 0; bin * each < groups.end; ++bin) {
    if (borders[bin] > 0) continue;
    if (bin == 0 || borders[bin - 1] > 0) inner_.push_back({bin * each, 0, groups.group_starts});
    inner_.back().end = Min((bin + 1) * each, groups.end);
  }
  std::ranges::sort(inner_, {}, [](const Domain& run) { return run.begin - run.end; });
  inner_.resize(Min(inner_.size(), kMostRuns));
  std::ranges::sort(inner_, {}, &Domain::begin);
  outer_.assign(1, groups);
  for (const Domain& run : inner_) {
    outer_.back().end = run.begin;
    outer_.push_back({run.end, groups.end, groups.group_starts});
  }
  return absl::OkStatus();
}

}  // namespace spindrift
