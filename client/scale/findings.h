// What follows from a study's runs. docs/cluster.md gives the formulas.
#pragma once

#include "client/scale/study.h"

namespace spindrift::client {

// Against the first of a series. For a scene that grows, they compare particle-steps a second.
double SpeedUp(const Trial& trial, const Trial& first);
double Efficiency(const Trial& trial, const Trial& first);

// A step takes about `fixed` + `each` · particles, in seconds.
struct StepCost {
  double fixed = 0, each = 0;
};
StepCost FitStepCost(std::span<const Trial> sweep);

// The particles whose frame takes that long. Nothing where the sweep does not reach it.
std::optional<double> ParticlesWithin(std::span<const Trial> sweep, double frame_seconds);

// A step on so many devices, each like all that the first run had. It is not a measurement.
struct Projection {
  int devices;
  // In seconds, for the scene itself.
  double compute, exchange, sums;
  double speed_up;
  // For a scene that has as many particles on each device as this one has in all.
  double weak_efficiency;
};
std::vector<Projection> Project(const Study& study);

}  // namespace spindrift::client
