// Everything that /metrics shows. Thread-safe.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "gpu/device/device.h"

namespace spindrift::server {

class Metrics {
 public:
  struct SessionLoad {
    int64_t particles = 0;
    int64_t ghosts = 0;
    int64_t steps = 0;
    std::map<std::string, int64_t> device_bytes;
  };

  explicit Metrics(int64_t memory_bytes);
  ~Metrics();

  void AddKernelTimes(const std::string& device, const KernelTimes& times);
  void CountSteps(int64_t steps);
  void CountFrame();
  void CountPreview(double seconds);
  void CountRpc(const std::string& method, absl::StatusCode code, double seconds);
  void SetAdmitted(int64_t sessions, int64_t reserved_bytes);

  // Loads are shown as totals, so that sessions add no series.
  void SetSessionLoad(const std::string& session, const SessionLoad& load);
  void ForgetSession(const std::string& session);

  // In Prometheus's text format.
  std::string Text();

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

}  // namespace spindrift::server
