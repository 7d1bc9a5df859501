// A session's most recent activity, as the JSON trace events that Perfetto opens. Thread-safe.
#pragma once

#include <string>
#include <vector>

#include <absl/synchronization/mutex.h>

namespace spindrift::server {

class Trace {
 public:
  // The clock for all the times below. Labels must be string literals.
  static double Now();
  void AddKernel(const std::string& device, const char* label, double start, double seconds);
  void AddWait(double start);
  void AddFrame(int32_t frame, double start);
  void AddWrite(int32_t frame, double start);

  bool empty() const;
  void Clear();
  std::string ToJson(const std::string& title) const;

 private:
  // One track for each device follows these.
  enum Track { kFrames, kWrites, kWaits, kTracks };
  struct Span {
    const char* label;
    double start;
    float seconds;
    int32_t frame;
  };
  // A ring buffer, in which a new span replaces the oldest once it is full.
  struct Ring {
    std::vector<Span> spans;
    size_t oldest = 0;
  };

  void Add(size_t track, const Span& span) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable absl::Mutex mutex_;
  std::vector<std::string> devices_ ABSL_GUARDED_BY(mutex_);
  std::vector<Ring> tracks_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace spindrift::server
