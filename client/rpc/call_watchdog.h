// Cancels the calls that nothing else would end: those to a frozen server, and those that the user
// has stopped waiting for. Thread-safe.
//
// It counts its own ticks instead of reading the clock, because a farm may suspend a client and its
// private server together for hours.
#pragma once

#include <atomic>
#include <functional>
#include <set>
#include <thread>

#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>

#include "spindrift/v1/service.grpc.pb.h"

namespace spindrift::client {

class CallWatchdog {
 public:
  // How long a server may be silent, in tenths of a second.
  static constexpr int kMaxSilentTicks = 200;

  // The context of a call, which is watched for as long as this object lives.
  class Context : public grpc::ClientContext {
   public:
    // An abandonable call is cancelled as soon as the user asks to stop.
    explicit Context(CallWatchdog& watchdog, bool is_abandonable = false);
    ~Context();

    bool was_abandoned() const { return was_abandoned_; }

   private:
    friend class CallWatchdog;

    CallWatchdog& watchdog_;
    const bool is_abandonable_;
    std::atomic<bool> was_abandoned_ = false;
  };

  struct Setup {
    v1::Spindrift::Stub& stub;
    std::function<void(grpc::ClientContext&)> prepare;
    std::function<bool()> should_stop;
    // Whether gRPC's own keepalive detects a frozen server. If so, the watchdog acts only after the
    // user has asked to stop.
    bool has_keepalive;
  };

  explicit CallWatchdog(Setup setup)
      : setup_(std::move(setup)), thread_(&CallWatchdog::Run, this) {}
  ~CallWatchdog();

  void RecordResponse() { silent_ticks_ = 0; }
  bool is_frozen() const { return is_frozen_; }

 private:
  class Ping;

  void Run();

  const Setup setup_;
  std::atomic<int> silent_ticks_ = 0;
  std::atomic<bool> is_frozen_ = false;
  absl::Mutex mutex_;
  std::set<Context*> calls_ ABSL_GUARDED_BY(mutex_);
  absl::Notification done_;
  std::thread thread_;
};

}  // namespace spindrift::client
