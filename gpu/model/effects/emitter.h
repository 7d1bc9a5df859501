// An emitter decides when particles are born, and with what attributes. It runs on the host.
//
// The number of particles that an emitter has made is a function of time alone, so it has no state
// to save, and rounding error cannot build up from step to step.
#pragma once

#include <string>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "gpu/model/effects/source.h"
#include "gpu/particles/schema.h"

namespace spindrift {

// The lifetime of a particle that never dies of age, in seconds.
inline constexpr float kForever = 1e30F;

struct Birth {
  double time;
  Vec3d position, velocity;
  double lifetime;
  Vec3f colour, uv;
  // The source's direction of emission, as a unit vector.
  Vec3d direction;
};

struct Emitter {
  struct Burst {
    double time;
    int64_t count;
  };

  std::string name;
  int32_t object;
  uint32_t seed;
  Source source;
  // The x of each track holds its value: particles per second, and m/s along the source's
  // direction.
  Track rate, speed;
  // The times between which `rate` applies. Bursts happen at their own times regardless.
  double start, end;
  std::vector<Burst> bursts;
  // Each variance is the half width of a uniform distribution around the value.
  double speed_variance, lifetime, lifetime_variance;
  // Every particle gains `velocity`, plus the fraction `inherit` of the source's own velocity.
  Vec3d velocity;
  double inherit;
  // The attributes that receive a surface's colour and UV at the point of birth.
  std::optional<Attribute<Vec3f>> colour, uv;

  // The number of births up to and including `time`.
  int64_t BornBy(double time) const;
  // Calls `take` for each birth after `from` and up to `to`. In a run's first step `from` is -kFar,
  // and births that were due before the step happen at its start, `earliest`.
  absl::Status Emit(double from, double to, double earliest,
                    absl::FunctionRef<void(const Birth&)> take) const;

 private:
  // The integral of the rate up to `time`.
  double IntegratedRate(double time) const;
};

}  // namespace spindrift
