#include "client/scale/findings.h"

#include <cmath>

namespace spindrift::client {

double SpeedUp(const Trial& trial, const Trial& first) {
  return trial.throughput() / first.throughput();
}

double Efficiency(const Trial& trial, const Trial& first) {
  return SpeedUp(trial, first) * first.workers / trial.workers;
}

// Fits by least squares on the relative errors, so that the small scenes, which show the fixed
// cost, carry weight.
StepCost FitStepCost(std::span<const Trial> sweep) {
  double ones = 0;
  double counts = 0;
  double squares = 0;
  double times = 0;
  double products = 0;
  for (const Trial& trial : sweep) {
    const double weight = std::pow(trial.step_seconds(), -2);
    ones += weight;
    counts += weight * trial.particles;
    squares += weight * trial.particles * trial.particles;
    times += weight * trial.step_seconds();
    products += weight * trial.particles * trial.step_seconds();
  }
  if (sweep.size() < 2) return {0, products / squares};
  const double per_particle =
      (ones * products - counts * times) / (ones * squares - counts * counts);
  const double fixed = (times - per_particle * counts) / ones;
  if (fixed < 0) return {0, products / squares};
  return per_particle < 0 ? StepCost{times / ones, 0} : StepCost{fixed, per_particle};
}

std::optional<double> ParticlesWithin(std::span<const Trial> sweep, double frame_seconds) {
  for (size_t i = 1; i < sweep.size(); ++i) {
    const Trial& more = sweep[i - 1];
    const Trial& fewer = sweep[i];
    if (fewer.frame_seconds() > frame_seconds || more.frame_seconds() <= frame_seconds) continue;
    const double fraction = std::log(frame_seconds / fewer.frame_seconds()) /
                            std::log(more.frame_seconds() / fewer.frame_seconds());
    return fewer.particles * std::pow(more.particles / fewer.particles, fraction);
  }
  return std::nullopt;
}

std::vector<Projection> Project(const Study& study) {
  const Trial& one = study.strong[0];
  const Trial& traffic = study.traffic;
  const double step = one.step_seconds();
  const double replicated = step * one.replicated_fraction;
  const double serial = std::min(step, replicated + FitStepCost(study.sweep).fixed);
  const double latency = study.plan.latency_us * 1e-6;
  const double bandwidth = study.plan.bandwidth_gbps * 1e9 / 8;
  // `fraction` is one device's part of the scene's particles. Its ghosts scale with its surface
  // area.
  const auto exchange = [&](double fraction) {
    const double surface =
        std::pow(fraction * Study::kTrafficPartitions, 1 - 1.0 / study.dimensions);
    return traffic.exchanges * latency +
           traffic.sent_bytes / Study::kTrafficPartitions * surface / bandwidth;
  };
  std::vector<Projection> projections = {{1, step, 0, 0, 1, 1}};
  for (int devices = 2; devices <= 1024; devices *= 2) {
    const double allreduce_latency = traffic.sums * latency * std::log2(devices);
    // Some allreduces carry a list with an entry for each partition.
    const double allreduce_transfer =
        traffic.summed_bytes / bandwidth *
        std::max(std::log2(devices), 1.0 * devices / Study::kTrafficPartitions);
    Projection& next = projections.emplace_back(
        Projection{devices, serial + (step - serial) / devices, exchange(1.0 / devices),
                   allreduce_latency + allreduce_transfer});
    next.speed_up = step / (next.compute + next.exchange + next.sums);
    // The work that every rank replicates grows with the scene, and so do the allreduces that feed
    // it.
    next.weak_efficiency =
        step / (step + replicated * (devices - 1) + exchange(1) + allreduce_latency +
                allreduce_transfer * (replicated > 0 ? devices : 1));
  }
  return projections;
}

}  // namespace spindrift::client
