// Timing and reporting that the benchmarks have in common.
#pragma once

#include <algorithm>
#include <csignal>
#include <functional>
#include <iostream>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/clock.h>

#include "tests/harness/must.h"

namespace spindrift::test {

inline double SecondsSince(absl::Time start) { return absl::ToDoubleSeconds(absl::Now() - start); }

inline double Median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

inline const char* Verdict(bool met) { return met ? "met" : "MISSED"; }

// Returns the exit code.
inline int RunBenchmark(const std::function<void()>& measure) {
  std::signal(SIGPIPE, SIG_IGN);
  try {
    measure();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
  return 0;
}

}  // namespace spindrift::test
