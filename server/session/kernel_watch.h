// Stands between a session and its devices. At each kernel, and within a long one, it gives way to
// other sessions, and keeps what a trace, the watchdog, a crash and an inspection want to know.
#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "gpu/simulation/inspector.h"
#include "server/metrics/trace.h"
#include "server/schedule/turnstile.h"

namespace spindrift::server {

class KernelWatch final : public Device::Observer {
 public:
  // For the stepping thread, around its work on a frame. `inspected` may be null.
  void Begin(Turnstile& turnstile, const std::string& owner, bool is_interactive,
             Simulation* inspected);
  void End();
  // Before End, after a failure. Empty unless it inspects.
  std::string Verdict();

  // The rest is for any thread.
  Trace& trace() { return trace_; }
  // Lets the work in hand go on without a turn, and frees the one that it has.
  void Waive();
  // Whether it has its turn, and so ought to be launching kernels.
  bool is_due() const { return is_due_; }
  int64_t launches() const { return launches_; }
  double last_launch_time() const { return last_launch_time_; }
  // Oldest first, with commas.
  std::string LastKernels() const;

  void BeforeLaunch(Device& device, const char* label) override;
  void AfterLaunch(Device& device, const char* label) override;
  void DuringLaunch(Device& device) override;
  void OnTimed(const Device& device, const char* label, double seconds, double ended_ago) override;

 private:
  // Returns the time at which it goes on.
  double GiveWay(Device& device);

  Trace trace_;
  // The stepping thread changes the turn under this, and reads it without.
  absl::Mutex mutex_;
  std::optional<Turnstile::Turn> turn_;
  Simulation* inspected_ = nullptr;
  Inspector inspector_;
  std::atomic<bool> is_due_ = false;
  std::atomic<int64_t> launches_ = 0;
  std::atomic<double> last_launch_time_ = 0;
  std::array<std::atomic<const char*>, 4> labels_ = {};
};

}  // namespace spindrift::server
