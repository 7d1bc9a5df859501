// Measures how long a session has gone without launching a kernel. The session's mutex guards it.
#pragma once

#include <utility>

#include <absl/time/time.h>

#include "server/schedule/kernel_observer.h"

namespace spindrift::server {

class Watchdog {
 public:
  // `seconds` have passed since the last call. Time spent waiting for a time slice does not count.
  void Tick(const KernelObserver& observer, double seconds) {
    const int64_t launches = observer.launches();
    if (std::exchange(last_launches_, launches) != launches) Reset();
    if (observer.is_running()) silent_seconds_ += seconds;
  }
  void Reset() { silent_seconds_ = 0; }

  absl::Duration silence() const { return absl::Seconds(silent_seconds_); }

 private:
  int64_t last_launches_ = 0;
  double silent_seconds_ = 0;
};

}  // namespace spindrift::server
