#pragma once

#include <cstdint>

namespace spindrift {

// One step of the simulation, from one time to a later one, in simulated seconds.
struct TimeStep {
  double from, to;
  // How many steps came before this one. It seeds the step's random numbers.
  int64_t number;
  // The speed of the fastest sorted particle or rigid body at `from`, in m/s. It is zero in a scene
  // without sorted particles.
  double max_speed = 0;

  double seconds() const { return to - from; }
  double middle() const { return (from + to) / 2; }
};

}  // namespace spindrift
