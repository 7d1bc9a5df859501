// Shows a job's progress on standard output. Thread-safe.
#pragma once

#include <map>
#include <ostream>
#include <string>

#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include "client/job/job.h"

namespace spindrift::client {

class ProgressDisplay {
 public:
  enum class Style { kAuto, kBar, kLog, kAlfred, kTractor, kOpenJd, kNone };
  // The words that --progress takes.
  static const std::map<std::string, Style>& Styles();

  // `style` must not be kAuto.
  ProgressDisplay(Style style, std::ostream& out, absl::Time start)
      : style_(style), out_(out), start_(start), last_shown_(start) {}

  void Update(const JobProgress& progress, absl::Time now);
  // Only this call prints 100%, because a farm may take that to mean that the files are complete.
  void Finish();
  // Erases the bar, so that other text can be printed.
  void Clear();

 private:
  void ShowPercent(int percent) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Style style_;
  std::ostream& out_;
  const absl::Time start_;
  absl::Mutex mutex_;
  absl::Time last_shown_ ABSL_GUARDED_BY(mutex_);
  double fraction_ ABSL_GUARDED_BY(mutex_) = 0;
  int percent_ ABSL_GUARDED_BY(mutex_) = -1;
};

}  // namespace spindrift::client
