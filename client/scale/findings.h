// The figures that are derived from a study's runs. docs/cluster.md gives the formulas.
#pragma once

#include "client/scale/study.h"

namespace spindrift::client {

// Both are relative to the first trial of a series. They compare particle-steps per second, so they
// also work for a scene that grows.
double SpeedUp(const Trial& trial, const Trial& first);
double Efficiency(const Trial& trial, const Trial& first);

// A step takes about `fixed` + `per_particle` · particles, in seconds.
struct StepCost {
  double fixed = 0, per_particle = 0;
};
StepCost FitStepCost(std::span<const Trial> sweep);

// Returns how many particles make a frame take that long, or nullopt if that is outside the sweep.
std::optional<double> ParticlesWithin(std::span<const Trial> sweep, double frame_seconds);

// A modelled step, not a measured one, on `devices` devices. Each device is as fast as all the
// hardware of the first run.
struct Projection {
  int devices;
  // These are in seconds, for the scene at its own size.
  double compute, exchange, sums;
  double speed_up;
  // The efficiency for a scene that has as many particles on each device as this one has in all.
  double weak_efficiency;
};
std::vector<Projection> Project(const Study& study);

}  // namespace spindrift::client
