// Rigid bodies as kernels see them.
#pragma once

#include "gpu/math/quaternion.h"
#include "gpu/model/material.h"
#include "gpu/model/rigid/body_shape.h"
#include "gpu/model/rigid/rigid_state.h"
#include "gpu/rigid/box_tree.h"

namespace spindrift {

inline constexpr float kDegree = 0.017453292F;

// As a step finds it. After the last body comes one that stands for the world.
struct Body {
  Vec3d position = {};
  int64_t id = -1;
  Quaternion<float> rotation = {0, 0, 0, 1};
  Twist velocity;
  // By all but contacts and joints.
  Twist acceleration;
  // In the world's axes. Both are zero while it is keyed.
  Symmetric<float> inverse_inertia = {};
  float inverse_mass = 0;
  int32_t form = 0;
  int32_t object = -1;
  // It did not move in the last step, and is not moving now.
  int32_t is_still = 1;
  // See BodyShape. Zero while it is keyed.
  Vec3f length_axis = {};

  // Contacts keep the inertia that the step starts with, and a slender body would gain energy as it
  // tilted away from that. So its spin is kept as if it had not tilted, and this turn gives the
  // true one.
  SD_INLINE Quaternion<float> TiltAt(const Quaternion<float>& now) const {
    const Vec3f from = rotation(length_axis), to = now(length_axis);
    const Vec3f across = Cross(from, to);
    return Normalised({across.x, across.y, across.z, Max(1 + Dot(from, to), 1e-6F)});
  }
  SD_INLINE bool is_slender() const { return !(length_axis == Vec3f{}); }

  SD_INLINE Affine axes() const {
    Affine map = AxesOf(rotation);
    map.offset = position;
    return map;
  }
};

// One convex piece of one body.
struct Proxy {
  int32_t body, piece;
};

// What the islands make of a body, as bits.
enum Activity : int32_t { kAwake = 1, kNudged = 2, kAlone = 4, kDies = 8 };

// What a body tells the islands.
enum SleepState : int32_t { kKeyed, kRestless, kRestful };

// A pair of pieces or a joint, as the islands see it.
struct IslandEdge {
  // The low bits say which of its constraints act.
  static constexpr uint32_t kActive = 0xFF;
  static constexpr uint32_t kNudges = 1U << 8;
  static constexpr uint32_t kKills = 1U << 9;

  // Bodies. The second may be the world.
  int32_t a, b;
  // Its first manifold, or its joint.
  int32_t first;
  uint32_t flags;
};

struct BodyView {
  In<Body> bodies;
  int32_t count;
  In<Proxy> proxies;
  In<BodyShape> forms;
  In<ConvexPiece> pieces;
  HullTables tables;
  // By object.
  In<Material> materials;

  SD_INLINE const BodyShape& ShapeOf(const Body& body) const { return forms[body.form]; }
  SD_INLINE Convex Place(const Proxy& proxy) const {
    return pieces[proxy.piece].convex.Moved(bodies[proxy.body].axes(), tables);
  }
};

// An empty run lists everything.
SD_INLINE bool Lists(In<int32_t> listed, int32_t first, int32_t end, int32_t wanted) {
  for (int32_t i = first; i < end; ++i) {
    if (listed[i] == wanted) return true;
  }
  return first == end;
}

// How the solver has moved the bodies so far in a step.
struct Progress {
  Out<Twist> velocities;
  // Each angular part is the sum of the turns as vectors.
  Out<Twist> shifts;
  Out<Quaternion<float>> turns;
};

// A constraint that gives as a spring with a damper would, in one implicit substep (Catto 2011).
struct Softness {
  // The speed asked for at a unit of error, and the shares of an impulse that are kept and given
  // up.
  float rate = 0, kept = 1, yielded = 0;

  // `frequency` is in radians a second.
  static Softness Of(double frequency, double damping_ratio, double substep) {
    const double damping = 2 * damping_ratio + substep * frequency;
    const double yielded = 1 / (1 + substep * frequency * damping);
    return {static_cast<float>(frequency / damping), static_cast<float>(1 - yielded),
            static_cast<float>(yielded)};
  }
};

// One sweep over the constraints.
struct Pass {
  // To apply the last substep's impulses; to solve, and mend errors of position; to solve again
  // without mending, which takes the speed of that back; and after the step, to rebound.
  enum class Kind { kWarm, kSolve, kRelax, kBounce };

  Kind kind;
  float substep;
  // Since the step's start.
  float elapsed;
  Softness softness;
  bool is_backwards = false;
};

// For the constraints that found no colour.
template <class Kernel>
struct OneByOne {
  Kernel kernel;
  int32_t begin, end;

  SD_INLINE void operator()(int32_t /*only*/) const {
    for (int32_t i = begin; i < end; ++i) kernel.One(i);
  }
};

}  // namespace spindrift
