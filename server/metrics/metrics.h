// Everything that /metrics shows. Thread-safe.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "gpu/simulation/rank_load.h"

namespace spindrift::server {

class Metrics {
 public:
  struct SessionLoad {
    int64_t particles = 0;
    int64_t ghosts = 0;
    int64_t steps = 0;
    std::map<std::string, int64_t> device_bytes;
    double imbalance = 1;
    std::vector<RankLoad> ranks;
  };
  // How things stand at a scrape.
  struct Census {
    struct OfDevice {
      // Why it is out of service, if it is.
      std::string fault;
      int64_t sessions = 0, budget_bytes = 0, reserved_bytes = 0, waiting = 0;
      // The particles that are being stepped on it.
      int64_t load = 0;
    };
    // By v1::Session::State.
    std::map<int, int64_t> states;
    int64_t parked = 0, reserved_bytes = 0;
    double longest_wait = 0;
    std::map<std::string, OfDevice> devices;
    int64_t disk_bytes = 0, disk_limit = 0, disk_free = 0, disk_reserve = 0;
  };

  Metrics(int64_t memory_bytes, int ranks);
  ~Metrics();

  void AddKernelTimes(const std::string& device, const KernelTimes& times);
  void AddRankLoads(std::span<const RankLoad> loads);
  void CountSteps(int64_t steps);
  void CountFrame();
  void CountPreview(double seconds);
  void CountRpc(const std::string& method, absl::StatusCode code, double seconds);
  void CountAdmission(double waited_seconds);
  void CountEvent(const std::string& event);
  void CountStreams(const std::string& method, int change);
  void CountSent(const std::string& method, size_t bytes);
  void CountRefusedConnection();

  // Loads are shown as totals, so that sessions add no series.
  void SetSessionLoad(const std::string& session, const SessionLoad& load);
  void ForgetSession(const std::string& session);

  // In Prometheus's text format.
  std::string Text(Census census);

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

}  // namespace spindrift::server
