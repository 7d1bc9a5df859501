// Observes a session's kernel launches. It lets other sessions pre-empt this one between kernels
// and within a long one, and records what the trace, the watchdog, the crash marker and the
// inspector need.
#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "gpu/simulation/inspector.h"
#include "server/schedule/time_slicer.h"
#include "server/telemetry/trace.h"

namespace spindrift::server {

class KernelObserver final : public Device::Observer {
 public:
  // The stepping thread calls these around its work on a frame. `inspected` may be null.
  void Begin(TimeSlicer& slicer, const std::string& owner, bool is_interactive,
             Simulation* inspected);
  void End();
  // Returns the inspector's findings, or nothing if it is off. Call it after a failure, before End.
  std::string Diagnose();

  // Any thread may call the remaining methods.
  Trace& trace() { return trace_; }
  // Gives up the time slice, and lets the work in progress continue without one.
  void Detach();
  // Whether the session holds a time slice, and so ought to be launching kernels.
  bool is_running() const { return is_running_; }
  int64_t launches() const { return launches_; }
  double last_launch_time() const { return last_launch_time_; }
  // Returns the labels of the last few kernels, oldest first and separated by commas.
  std::string LastKernels() const;

  void BeforeLaunch(Device& device, const char* label) override;
  void AfterLaunch(Device& device, const char* label) override;
  void DuringLaunch(Device& device) override;
  void OnTimed(const Device& device, const char* label, double seconds, double ended_ago) override;

 private:
  // Waits for a new time slice if this one is over, and returns the time at which work resumes.
  double Yield(Device& device);

  Trace trace_;
  // The stepping thread changes `task_` under this lock, and reads it without.
  absl::Mutex mutex_;
  std::optional<TimeSlicer::Task> task_;
  Simulation* inspected_ = nullptr;
  Inspector inspector_;
  std::atomic<bool> is_running_ = false;
  std::atomic<int64_t> launches_ = 0;
  std::atomic<double> last_launch_time_ = 0;
  std::array<std::atomic<const char*>, 4> labels_ = {};
};

}  // namespace spindrift::server
