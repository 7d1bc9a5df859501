// A range of one partition's particles, for stages that treat every kind of particle alike.
#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>

#include "gpu/particles/particle_set.h"

namespace spindrift {

// Some of one partition's particles.
struct ParticleSpan {
  ParticleSet& particles;
  int device_number;
  bool is_sorted;
  Domain domain;
  bool is_rigid = false;

  bool is_plain() const { return !is_sorted && !is_rigid; }

  template <class Kernel>
  void Launch(const char* label, const Kernel& kernel) const {
    particles.device().Launch(label, domain, kernel);
  }
};

// The inline capacity covers a few partitions, so that a step allocates nothing.
using ParticleSpans = absl::InlinedVector<ParticleSpan, 17>;

}  // namespace spindrift
