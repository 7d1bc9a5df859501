// Finds the kernel that first wrote a bad value, by reading the particles around every launch. A
// bad value is a NaN, an infinite vector, or a velocity that no step could follow.
#pragma once

#include <string>

#include "gpu/simulation/simulation.h"

namespace spindrift {

class Inspector {
 public:
  // The simulation's devices must clear new memory. For the thread that steps it.
  void Before(Simulation& simulation, const char* label);
  void After(Simulation& simulation, const char* label);
  // After a failure: what went wrong first.
  std::string Verdict(Simulation& simulation);

 private:
  void Look(Simulation& simulation, const std::string& writer);

  std::string last_kernel_;
  // The first since the particles were last seen sound: a value that was never read did no harm.
  std::string finding_;
};

}  // namespace spindrift
