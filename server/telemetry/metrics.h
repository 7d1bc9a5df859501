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
  // The server's state at the time of a scrape.
  struct ServerStats {
    struct DeviceStats {
      // Why the device is out of service, or empty.
      std::string fault;
      int64_t sessions = 0, budget_bytes = 0, reserved_bytes = 0, waiting = 0;
      // The number of particles being stepped on the device.
      int64_t load = 0;
    };
    // The number of sessions in each v1::Session::State.
    std::map<int, int64_t> states;
    int64_t parked = 0, reserved_bytes = 0;
    double longest_wait = 0;
    std::map<std::string, DeviceStats> devices;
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

  // Loads are exported as totals, so that sessions add no series.
  void SetSessionLoad(const std::string& session, const SessionLoad& load);
  void ForgetSession(const std::string& session);

  // Returns the metrics in Prometheus's text format.
  std::string Text(ServerStats stats);

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

}  // namespace spindrift::server
