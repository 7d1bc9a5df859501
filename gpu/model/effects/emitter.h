// When particles are born, and with what. Host code.
//
// How many an emitter has made is a function of time alone, so it has no state to save, and
// rounding cannot build up from step to step.
#pragma once

#include <string>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "gpu/model/effects/source.h"
#include "gpu/particles/schema.h"

namespace spindrift {

// The lifetime of a particle that has none.
inline constexpr float kForever = 1e30F;

struct Birth {
  double time;
  Vec3d position, velocity;
  double lifetime;
  Vec3f colour, uv;
  // The source's, of unit length.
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
  // In x: particles a second, and metres a second along the source's direction.
  Track rate, speed;
  // Of the rate; bursts come whenever they are due.
  double start, end;
  std::vector<Burst> bursts;
  // Either way, evenly.
  double speed_variance, lifetime, lifetime_variance;
  // Added to every particle's, with this share of the source's own.
  Vec3d velocity;
  double inherit;
  // Where a surface's are passed on to.
  std::optional<Attribute<Vec3f>> colour, uv;

  // Up to and including that moment.
  int64_t BornBy(double time) const;
  // Gives the births after `from` and up to `to`. `from` is -kFar for a run's first step, which
  // starts at `earliest`.
  absl::Status Emit(double from, double to, double earliest,
                    absl::FunctionRef<void(const Birth&)> take) const;

 private:
  // The integral of the rate.
  double DueBy(double time) const;
};

}  // namespace spindrift
