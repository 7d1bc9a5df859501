#pragma once

#include <absl/functional/function_ref.h>

#include "gpu/particles/particle_set.h"

namespace spindrift {

// Some of one partition's particles.
struct Share {
  ParticleSet& particles;
  int device_number;
  bool is_sorted;
  Domain domain;

  template <class Kernel>
  void Launch(const char* label, const Kernel& kernel) const {
    particles.device().Launch(label, domain, kernel);
  }
};

}  // namespace spindrift
