// Stands between a session and its devices. At each kernel it gives way to other sessions, and
// keeps what a trace, the watchdog, a crash and an inspection want to know.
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
  // It changes with each kernel. Nothing while none is due: before the first, and between turns.
  std::optional<int64_t> pulse() const;
  // Oldest first, with commas.
  std::string LastKernels() const;

  void BeforeLaunch(Device& device, const char* label) override;
  void AfterLaunch(Device& device, const char* label) override;
  void OnTimed(const Device& device, const char* label, double seconds, double ended_ago) override;

 private:
  Trace trace_;
  // The stepping thread changes the turn under this, and reads it without.
  absl::Mutex mutex_;
  std::optional<Turnstile::Turn> turn_;
  Simulation* inspected_ = nullptr;
  Inspector inspector_;
  std::atomic<bool> is_due_ = false;
  std::atomic<int64_t> launches_ = 0;
  std::array<std::atomic<const char*>, 4> labels_ = {};
};

}  // namespace spindrift::server
