// The progress output and the signal handling of a long-running command. Only one Console may exist
// at a time.
#pragma once

#include <atomic>
#include <thread>

#include <absl/synchronization/notification.h>

#include "client/cli/progress_display.h"

namespace spindrift::client {

// Returns the number of the signal that asked the command to stop, or zero if there has been none.
int StopSignal();

class Console {
 public:
  // Installs handlers for the stop signals. Two seconds after one arrives, the process exits unless
  // the job has work to save.
  explicit Console(ProgressDisplay::Style style);
  ~Console();

  const JobHooks& hooks() const { return hooks_; }
  absl::StatusOr<Connection> Connect(const ServerChoice& server) const {
    return OpenFor(server, hooks_);
  }
  void Finish() { display_.Finish(); }
  void Summarise(const std::vector<v1::FrameHeader>& frames,
                 const std::vector<std::string>& patterns) const;

 private:
  void ExitIfStopIsLate();

  const ProgressDisplay::Style style_;
  const absl::Time start_;
  ProgressDisplay display_;
  JobHooks hooks_;
  std::atomic<bool> has_unsaved_work_ = false;
  absl::Notification done_;
  std::thread watchdog_;
};

}  // namespace spindrift::client
