// Decides which sessions are in memory, and on which devices. Thread-safe.
//
// Those that wait are let in interactive ones first, then the owners who hold least, then the
// oldest. Nothing passes one that waits for the server's memory, so a large session is not starved.
#pragma once

#include <list>
#include <memory>

#include "server/access/tokens.h"
#include "server/metrics/metrics.h"
#include "server/schedule/turnstile.h"
#include "server/session/device_roster.h"

namespace spindrift::server {

class Scheduler {
  struct Claim;

 public:
  struct Need {
    std::string owner;
    bool is_interactive;
    // On each rank. They are taken to be alike, and every session has the first.
    int64_t bytes;
    // The part of those that GPUs hold in place of the host, as far as they have room.
    int64_t gpu_bytes;
    // How many it takes; and which, if `is_pinned` and they are in service.
    std::vector<std::string> devices;
    bool is_pinned;
    // The most that it may hold on each. Zero is no limit of its own.
    int64_t device_limit;
  };

  // A place in the queue, and then the memory itself, for as long as it lives.
  class Ticket {
   public:
    Ticket(Scheduler& scheduler, std::list<Claim>::iterator claim)
        : scheduler_(scheduler), claim_(claim) {}
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

    // Null once it is granted.
    const char* waiting_for() const;
    std::vector<std::string> devices() const;
    // RESOURCE_EXHAUSTED where that much is not free now, and INVALID_ARGUMENT where it never is.
    absl::Status Grow(int64_t bytes, int64_t gpu_bytes);
    // The particles that it steps; zero while it rests.
    void SetLoad(int64_t particles);
    // At a frame's boundary. True where it now has other devices.
    bool Reconsider();

   private:
    Scheduler& scheduler_;
    const std::list<Claim>::iterator claim_;
  };

  // The references must outlive the scheduler, and it every ticket.
  Scheduler(const DeviceRoster& devices, const Tokens& tokens, Metrics& metrics,
            int64_t memory_bytes);

  int64_t memory_bytes() const { return memory_bytes_; }
  // INVALID_ARGUMENT where it could never be let in.
  absl::Status CheckFits(const Need& need) const;
  std::shared_ptr<Ticket> Enqueue(Need need);
  // Raises the claim of one compilation from `before` to `bytes`. Errors are as Ticket::Grow's.
  absl::Status GrowCompiling(const std::string& owner, int64_t before, int64_t bytes);
  void EndCompiling(int64_t bytes);
  // Whether a session waits for what idle ones hold.
  bool is_pressed() const;
  // After the devices in service, or the quotas, have changed.
  void Review();
  Turnstile& TurnstileOf(const std::string& device) { return turnstiles_.at(device); }
  void Describe(Metrics::Census& census) const;

 private:
  struct Claim {
    Need need;
    double since;
    const char* waiting_for = "memory";
    std::vector<std::string> devices;
    int64_t load = 0;
  };
  struct Usage {
    // Of the host's memory. An owner's are of any.
    int64_t bytes = 0, sessions = 0;
    std::map<std::string, int64_t> of_owners;
    std::map<std::string, Metrics::Census::OfDevice> of_devices;
  };

  // What does not fit on a device is spilled.
  int64_t ShareOn(const std::string& device, const Need& need, size_t devices) const;
  int64_t HostBytesOn(const std::vector<std::string>& devices, const Need& need) const;
  Usage UsageWithout(const Claim* claim) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  // The least loaded that have room. None where too few have.
  std::vector<std::string> Place(const Need& need, Usage& usage) const;
  const char* Obstacle(const Need& need, Usage& usage) const;
  void Admit() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const DeviceRoster& devices_;
  const Tokens& tokens_;
  Metrics& metrics_;
  const int64_t memory_bytes_;
  std::map<std::string, Turnstile> turnstiles_;

  mutable absl::Mutex mutex_;
  std::list<Claim> granted_ ABSL_GUARDED_BY(mutex_), waiting_ ABSL_GUARDED_BY(mutex_);
  int64_t compiling_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace spindrift::server
