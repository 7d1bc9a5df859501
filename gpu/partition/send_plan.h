// The list of which of one partition's particles go to which other partitions. It is built once and
// used for many transfers.
#pragma once

#include <vector>

#include "gpu/particles/key_bits.h"
#include "gpu/partition/route_kernels.h"

namespace spindrift {

class SendPlan {
 public:
  SendPlan(Device& device, int partitions)
      : device_(device),
        offsets_(device),
        destinations_(device),
        sorted_destinations_(device),
        unsorted_items_(device),
        items_(device),
        device_starts_(device),
        downloaded_starts_(device),
        starts_(partitions + 1) {}

  // A plan is built in three stages, Count, List and Finish, each of which waits for the one
  // before. Every partition's device can therefore be given a stage before the host waits for any
  // of them.
  template <class Router>
  void Count(const Router& router, Domain items) {
    std::ranges::fill(starts_, 0);
    candidates_ = items;
    runs_ = partitions() == 1 ? 0 : (items.end - items.begin + kRouteRun - 1) / kRouteRun;
    if (runs_ == 0) return;
    device_.Launch("partition.count_routes", {0, runs_},
                   CountRoutes<Router>{router, candidates_, offsets_.Counts(runs_)});
    offsets_.Start("partition.scan");
  }

  template <class Router>
  absl::Status List(const Router& router) {
    if (runs_ == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(const int64_t total, offsets_.AwaitTotal());
    starts_.back() = static_cast<int32_t>(total);
    if (total == 0) return absl::OkStatus();
    destinations_.Reserve(total);
    unsorted_items_.Reserve(total);
    device_.Launch("partition.list_routes", {0, runs_},
                   ListRoutes<Router>{router, candidates_, offsets_.offsets(), destinations_,
                                      unsorted_items_});
    GroupByDestination(starts_.back());
    return absl::OkStatus();
  }

  absl::Status Finish() {
    if (total() == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(const auto starts, downloaded_starts_.Await());
    std::ranges::copy(starts, starts_.begin());
    return absl::OkStatus();
  }

  // The items to send, grouped by destination and in ascending order within each group.
  In<int32_t> items() const { return items_; }
  int32_t total() const { return starts_.back(); }
  int32_t start(int destination) const { return starts_[destination]; }
  int32_t count(int destination) const { return starts_[destination + 1] - starts_[destination]; }

 private:
  int partitions() const { return static_cast<int>(starts_.size()) - 1; }

  void GroupByDestination(int32_t total) {
    sorted_destinations_.Reserve(total);
    items_.Reserve(total);
    device_starts_.Reserve(starts_.size());
    device_.SortPairs("partition.sort_routes", destinations_.data(), unsorted_items_.data(),
                      sorted_destinations_.data(), items_.data(), total,
                      BitsUpTo(partitions() - 1));
    device_.Launch("partition.find_starts", {0, partitions() + 1},
                   FindRouteStarts{sorted_destinations_, total, device_starts_});
    downloaded_starts_.Download(device_starts_.data(), starts_.size());
  }

  Device& device_;
  PrefixSum offsets_;
  Buffer<uint64_t> destinations_, sorted_destinations_;
  Buffer<int32_t> unsorted_items_, items_, device_starts_;
  HostBuffer<int32_t> downloaded_starts_;
  std::vector<int32_t> starts_;
  Domain candidates_ = {};
  int32_t runs_ = 0;
};

}  // namespace spindrift
