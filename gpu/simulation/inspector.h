// Finds the kernel that first wrote a bad value, by reading the particles around every launch. A
// bad value is a NaN, an infinite vector, or a velocity that no step could follow.
#pragma once

#include <string>

#include "gpu/simulation/simulation.h"

namespace spindrift {

class Inspector {
 public:
  // Call these around each launch, on the thread that steps the simulation. Its devices must clear
  // new memory.
  void Before(Simulation& simulation, const char* label);
  void After(Simulation& simulation, const char* label);
  // After a failure, describes what went wrong first.
  std::string Diagnose(Simulation& simulation);

 private:
  void Check(Simulation& simulation, const std::string& writer);

  std::string last_kernel_;
  // The first bad value since the particles were last all valid. An earlier one that was
  // overwritten without being read did no harm.
  std::string finding_;
};

}  // namespace spindrift
