// What a session has asked of its devices, for its clients and for the metrics. Its session guards
// it.
#pragma once

#include "gpu/simulation/simulation.h"
#include "server/metrics/metrics.h"
#include "spindrift/v1/service.pb.h"

namespace spindrift::server {

class LoadReport {
 public:
  explicit LoadReport(int64_t particles) : load_{.particles = particles} {}

  int64_t particles() const { return load_.particles; }
  void set_particles(int64_t particles) { load_.particles = particles; }
  // For a simulation that has just started, whose earlier steps are not this server's to count.
  void set_steps(int64_t steps) { load_.steps = steps; }
  bool has_spilled() const { return most_spilled_bytes_ > 0; }

  // Takes in the work since the last call, and passes it on. With no simulation, nothing is held.
  // After a steady step, it allocates nothing.
  void Update(Simulation* simulation, const std::string& session, Metrics& metrics);
  void Describe(bool with_kernels, v1::Session& session) const;

 private:
  void TakeRanks(Simulation& simulation, Metrics& metrics);
  void TakeDevice(Device& device, Metrics& metrics);

  Metrics::SessionLoad load_;
  double worst_imbalance_ = 1;
  int64_t most_spilled_bytes_ = 0;
  std::map<std::string, KernelTimes> kernels_by_device_;
};

}  // namespace spindrift::server
