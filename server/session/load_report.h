// A session's use of its devices, for its clients and for the metrics. The session's mutex guards
// it.
#pragma once

#include "gpu/simulation/simulation.h"
#include "server/telemetry/metrics.h"
#include "spindrift/v1/service.pb.h"

namespace spindrift::server {

class LoadReport {
 public:
  explicit LoadReport(int64_t particles) : load_{.particles = particles} {}

  int64_t particles() const { return load_.particles; }
  void set_particles(int64_t particles) { load_.particles = particles; }
  // Call it when a simulation has just started, so that its earlier steps are not counted as work.
  void set_steps(int64_t steps) { load_.steps = steps; }
  bool has_spilled() const { return max_spilled_bytes_ > 0; }

  // Collects the work done since the last call, and adds it to `metrics`. A null simulation holds
  // no memory. In the steady state this allocates nothing.
  void Update(Simulation* simulation, const std::string& session, Metrics& metrics);
  void Describe(bool with_kernels, v1::Session& session) const;

 private:
  void TakeRanks(Simulation& simulation, Metrics& metrics);
  void TakeDevice(Device& device, Metrics& metrics);

  Metrics::SessionLoad load_;
  double worst_imbalance_ = 1;
  int64_t max_spilled_bytes_ = 0;
  std::map<std::string, KernelTimes> kernels_by_device_;
};

}  // namespace spindrift::server
