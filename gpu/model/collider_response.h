// What happens where a particle or a body touches a collider.
#pragma once

#include "gpu/math/scalar.h"

namespace spindrift {

struct ContactMaterial {
  double friction = 0;
  double restitution = 0;
};

// What a collider does with the particles that touch it.
struct Response {
  enum class Kind { kBounce, kStick, kKill };

  Kind kind = Kind::kBounce;
  // Contacts with at least this approach speed, in m/s, are reported as events. kFar reports none.
  double min_reported_speed = kFar;

  SD_INLINE bool sticks() const { return kind == Kind::kStick; }
  SD_INLINE bool kills() const { return kind == Kind::kKill; }
  SD_INLINE bool reports() const { return min_reported_speed < kFar; }
  SD_INLINE bool only_bounces() const { return kind == Kind::kBounce && !reports(); }
};

}  // namespace spindrift
