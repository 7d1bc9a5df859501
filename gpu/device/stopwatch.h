// Measures elapsed wall-clock time.
#pragma once

#include <chrono>

namespace spindrift {

// Use this only for reports and scheduling. No simulated value may depend on it.
class Stopwatch {
 public:
  double Seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace spindrift
