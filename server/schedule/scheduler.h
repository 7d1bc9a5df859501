// Decides which sessions are in memory, and on which devices. Thread-safe.
//
// Waiting sessions are admitted in this order: interactive ones, then those whose owners hold the
// least memory, then the oldest. No session overtakes one that is waiting for the server's memory,
// so a large session is not starved.
#pragma once

#include <list>
#include <memory>

#include "server/access/tokens.h"
#include "server/devices/device_registry.h"
#include "server/schedule/time_slicer.h"
#include "server/telemetry/metrics.h"

namespace spindrift::server {

class Scheduler {
  struct Claim;

 public:
  struct Demand {
    std::string owner;
    bool is_interactive;
    // The bytes on each rank. Ranks are assumed to be alike, and every session uses the first.
    int64_t bytes;
    // The part of `bytes` that GPUs hold instead of the host, as far as they have room.
    int64_t gpu_bytes;
    // The length is the number of devices. The names count only if `is_pinned` and they are in
    // service.
    std::vector<std::string> devices;
    bool is_pinned;
    // The most bytes that the session may hold on each device. Zero means no limit of its own.
    int64_t device_limit;
  };

  // Holds a place in the queue, and then the memory itself, until it is destroyed.
  class Reservation {
   public:
    Reservation(Scheduler& scheduler, std::list<Claim>::iterator claim)
        : scheduler_(scheduler), claim_(claim) {}
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation();

    // Names the missing resource, or returns null once the reservation is granted.
    const char* waiting_for() const;
    std::vector<std::string> devices() const;
    // Returns RESOURCE_EXHAUSTED if that much is not free now, and INVALID_ARGUMENT if it never is.
    absl::Status Grow(int64_t bytes, int64_t gpu_bytes);
    // The load is the number of particles being stepped, or zero while the session is idle.
    void SetLoad(int64_t particles);
    // Call it between frames. Returns whether the reservation has moved to less loaded devices.
    bool Rebalance();

   private:
    Scheduler& scheduler_;
    const std::list<Claim>::iterator claim_;
  };

  // The references must outlive the scheduler, and the scheduler must outlive every reservation.
  Scheduler(const DeviceRegistry& devices, const Tokens& tokens, Metrics& metrics,
            int64_t memory_bytes);

  int64_t memory_bytes() const { return memory_bytes_; }
  // Returns INVALID_ARGUMENT if the demand could never be admitted.
  absl::Status CheckFits(const Demand& demand) const;
  std::shared_ptr<Reservation> Enqueue(Demand demand);
  // Raises the claim of one compilation from `before` to `bytes`. The errors are those of
  // Reservation::Grow.
  absl::Status GrowCompiling(const std::string& owner, int64_t before, int64_t bytes);
  void EndCompiling(int64_t bytes);
  // Whether any session is waiting for memory, which idle sessions should then give up.
  bool has_waiters() const;
  // Retries admission, in case the devices in service or the quotas have changed.
  void Review();
  TimeSlicer& TimeSlicerOf(const std::string& device) { return slicers_.at(device); }
  void Describe(Metrics::ServerStats& stats) const;

 private:
  struct Claim {
    Demand demand;
    double since;
    const char* waiting_for = "memory";
    std::vector<std::string> devices;
    int64_t load = 0;
  };
  struct Usage {
    // `bytes` is host memory only, while an owner's bytes include device memory.
    int64_t bytes = 0, sessions = 0;
    std::map<std::string, int64_t> bytes_by_owner;
    std::map<std::string, Metrics::ServerStats::DeviceStats> by_device;
  };

  // The part of a demand that one device holds. What does not fit there is spilled.
  int64_t BytesOn(const std::string& device, const Demand& demand, size_t devices) const;
  int64_t HostBytesOn(const std::vector<std::string>& devices, const Demand& demand) const;
  Usage UsageWithout(const Claim* claim) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  // Returns the least loaded devices that have room, or none if too few have.
  std::vector<std::string> Place(const Demand& demand, Usage& usage) const;
  const char* MissingResource(const Demand& demand, Usage& usage) const;
  void Admit() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const DeviceRegistry& devices_;
  const Tokens& tokens_;
  Metrics& metrics_;
  const int64_t memory_bytes_;
  std::map<std::string, TimeSlicer> slicers_;

  mutable absl::Mutex mutex_;
  std::list<Claim> granted_ ABSL_GUARDED_BY(mutex_), waiting_ ABSL_GUARDED_BY(mutex_);
  int64_t compiling_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace spindrift::server
