#include "server/session/load_report.h"

namespace spindrift::server {
namespace {

void Encode(const RankLoad& load, v1::RankLoad& message) {
  message.set_particles(load.particles);
  message.set_device_memory_bytes(load.held_bytes);
  message.set_spilled_bytes(load.spilled_bytes);
  message.set_compute_seconds(load.compute_seconds);
  message.set_exchange_seconds(load.traffic.exchange_seconds);
  message.set_wait_seconds(load.traffic.wait_seconds);
  message.set_exchanges(load.traffic.exchanges);
  message.set_sent_bytes(load.traffic.sent_bytes);
  message.set_sums(load.traffic.sums);
  message.set_summed_bytes(load.traffic.summed_bytes);
}

}  // namespace

void LoadReport::Update(Simulation* simulation, const std::string& session, Metrics& metrics) {
  for (auto& [device, bytes] : load_.device_bytes) bytes = 0;
  for (RankLoad& rank : load_.ranks) rank.held_bytes = rank.spilled_bytes = 0;
  if (simulation != nullptr) {
    metrics.CountSteps(simulation->steps() - load_.steps);
    load_.particles = simulation->particle_count();
    load_.ghosts = simulation->ghost_count();
    load_.steps = simulation->steps();
    load_.imbalance = simulation->imbalance();
    worst_imbalance_ = std::max(worst_imbalance_, load_.imbalance);
    TakeRanks(*simulation, metrics);
    for (Device* device : simulation->devices()) TakeDevice(*device, metrics);
  }
  metrics.SetSessionLoad(session, load_);
}

void LoadReport::TakeRanks(Simulation& simulation, Metrics& metrics) {
  metrics.AddRankLoads(simulation.loads());
  load_.ranks.resize(simulation.loads().size());
  int64_t spilled = 0;
  for (const RankLoad& rank : simulation.loads()) {
    load_.ranks[rank.rank].Add(rank);
    spilled += rank.spilled_bytes;
  }
  max_spilled_bytes_ = std::max(max_spilled_bytes_, spilled);
  simulation.ClearLoads();
}

void LoadReport::TakeDevice(Device& device, Metrics& metrics) {
  load_.device_bytes[device.name()] = device.bytes_held();
  metrics.AddKernelTimes(device.name(), device.times());
  KernelTimes& totals = kernels_by_device_[device.name()];
  for (const auto& [label, time] : device.times()) {
    KernelTime& total = totals[label];
    total.calls += time.calls;
    total.seconds += time.seconds;
  }
  device.ClearTimes();
}

void LoadReport::Describe(bool with_kernels, v1::Session& session) const {
  session.set_particles(load_.particles);
  session.set_ghosts(load_.ghosts);
  session.set_steps(load_.steps);
  session.set_imbalance(load_.imbalance);
  session.set_worst_imbalance(worst_imbalance_);
  session.set_most_spilled_bytes(max_spilled_bytes_);
  for (const auto& [device, bytes] : load_.device_bytes) {
    session.set_device_memory_bytes(session.device_memory_bytes() + bytes);
  }
  for (const RankLoad& rank : load_.ranks) {
    // The first rank's devices are counted above.
    if (rank.rank > 0)
      session.set_device_memory_bytes(session.device_memory_bytes() + rank.held_bytes);
    if (with_kernels) Encode(rank, *session.add_ranks());
  }
  if (!with_kernels) return;
  for (const auto& [device, kernels] : kernels_by_device_) {
    for (const auto& [label, time] : kernels) {
      v1::KernelTime& kernel = *session.add_kernels();
      kernel.set_name(std::string(label));
      kernel.set_device(device);
      kernel.set_calls(time.calls);
      kernel.set_seconds(time.seconds);
    }
  }
}

}  // namespace spindrift::server
