#pragma once

#include "gpu/device/kernel.h"
#include "gpu/expression/machine.h"

namespace spindrift::test {

// Runs a program with `position` and `velocity` both set to the input.
struct Evaluate {
  Machine machine;
  Program program;
  VectorIn input;
  VectorOut output;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    const ParticleKinematics<W> own = {at.Load(input), at.Load(input), Splat<W>(2.0F)};
    at.Store(output, machine.Run(program, at, own));
  }
};

}  // namespace spindrift::test
