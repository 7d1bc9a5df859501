// The newest of what a session has done, as the JSON trace events that Perfetto opens. Thread-safe.
#pragma once

#include <string>
#include <vector>

#include <absl/synchronization/mutex.h>

namespace spindrift::server {

class Trace {
 public:
  // Labels are string literals. Times are of Now().
  static double Now();
  void AddKernel(const std::string& device, const char* label, double start, double seconds);
  void AddWait(double start);
  void AddFrame(int32_t frame, double start);
  void AddWrite(int32_t frame, double start);

  bool empty() const;
  void Clear();
  std::string ToJson(const std::string& title) const;

 private:
  // Devices follow these.
  enum Track { kFrames, kWrites, kWaits, kTracks };
  struct Span {
    const char* label;
    double start;
    float seconds;
    int32_t frame;
  };
  // Once it is full, each span takes the place of the oldest.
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
