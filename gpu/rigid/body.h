// The types that the rigid body kernels share: bodies, island edges and the solver's state.
#pragma once

#include "gpu/math/quaternion.h"
#include "gpu/model/material.h"
#include "gpu/model/rigid/body_shape.h"
#include "gpu/model/rigid/rigid_state.h"
#include "gpu/rigid/box_tree.h"

namespace spindrift {

// One degree, in radians.
inline constexpr float kDegree = 0.017453292F;

// A body at the start of a step. The array of bodies ends with one extra, which stands for the
// static world.
struct Body {
  static constexpr int64_t kWorldId = -1;
  static constexpr int32_t kNoObject = -1;

  Vec3d position = {};
  int64_t id = kWorldId;
  Quaternion<float> rotation = {0, 0, 0, 1};
  Twist velocity;
  // The acceleration by everything except contacts and joints.
  Twist acceleration;
  // The inertia is in world axes. Both inverses are zero while the body is kinematic.
  Symmetric<float> inverse_inertia = {};
  float inverse_mass = 0;
  int32_t shape = 0;
  int32_t object = kNoObject;
  // Whether the body did not move in the last step, and has no velocity in this one.
  int32_t is_still = 1;
  // See BodyShape::long_axis. It is zero while the body is kinematic.
  Vec3f long_axis = {};

  // Contacts use the inertia from the start of the step, so a slender body would gain energy as its
  // long axis tilted away. The solver therefore stores its angular velocity as if it had not
  // tilted. This returns the rotation from the stored angular velocity to the true one.
  SD_INLINE Quaternion<float> TiltAt(const Quaternion<float>& current) const {
    const Vec3f from = rotation(long_axis), to = current(long_axis);
    const Vec3f across = Cross(from, to);
    return Normalised({across.x, across.y, across.z, Max(1 + Dot(from, to), 1e-6F)});
  }
  SD_INLINE bool is_world() const { return id < 0; }
  SD_INLINE bool is_slender() const { return !(long_axis == Vec3f{}); }

  SD_INLINE Affine axes() const {
    Affine map = AxesOf(rotation);
    map.offset = position;
    return map;
  }
};

// The broad phase's item: one convex piece of one body.
struct Proxy {
  int32_t body, piece;
};

// The bits that BodyGraph gives each body for a step.
enum Activity : int32_t {
  kAwake = 1,
  // An edge with IslandEdge::kDisturbs keeps the body awake.
  kDisturbed = 2,
  // The body has no active contact or joint.
  kUnconstrained = 4,
  // The body has touched a collider that kills.
  kDies = 8
};

// What each body tells BodyGraph. An island sleeps only if all its bodies can.
enum SleepState : int32_t { kSleepUnknown = -1, kKinematic, kCannotSleep, kCanSleep };

// An edge of the constraint graph: a pair of pieces, or a joint.
struct IslandEdge {
  // One bit for each of the edge's manifolds, or for its joint, which is set if it is to be solved.
  static constexpr uint32_t kActive = 0xFF;
  // The edge keeps its bodies awake, as a motor or a moving collider does.
  static constexpr uint32_t kDisturbs = 1U << 8;
  // The first body has touched a collider that kills.
  static constexpr uint32_t kKills = 1U << 9;

  // The indices of the bodies. The second may be the world.
  int32_t a, b;
  // The index of the pair's first manifold, or of the joint.
  int32_t first;
  uint32_t flags;
};

struct BodyView {
  In<Body> bodies;
  int32_t count;
  In<Proxy> proxies;
  In<BodyShape> shapes;
  In<ConvexPiece> pieces;
  HullTables tables;
  // One for each object.
  In<Material> materials;

  SD_INLINE const BodyShape& ShapeOf(const Body& body) const { return shapes[body.shape]; }
  // Returns the proxy's piece in world space, at the start of the step.
  SD_INLINE Convex Place(const Proxy& proxy) const {
    return pieces[proxy.piece].convex.Transformed(bodies[proxy.body].axes(), tables);
  }
};

// Whether a range of RigidModel::rule_targets contains `wanted`. An empty range matches everything.
SD_INLINE bool RuleApplies(In<int32_t> rule_targets, int32_t first, int32_t end, int32_t wanted) {
  for (int32_t i = first; i < end; ++i) {
    if (rule_targets[i] == wanted) return true;
  }
  return first == end;
}

// The bodies' current velocities and poses, which the substeps update.
struct SolverState {
  Out<Twist> velocities;
  // The motion since the start of the step. Its angular part is the sum of the substeps' rotation
  // vectors.
  Out<Twist> displacements;
  Out<Quaternion<float>> rotations;
};

// The coefficients of a soft constraint, which acts as a spring and a damper do in one implicit
// substep (Catto 2011). The default is a rigid constraint with no position correction.
struct Softness {
  // `bias_rate` is the correcting speed per unit of position error. `mass_scale` is the fraction of
  // the rigid impulse that is applied, and `impulse_scale` the fraction of the accumulated impulse
  // that is given up.
  float bias_rate = 0, mass_scale = 1, impulse_scale = 0;

  // `frequency` is in radians a second.
  static Softness Of(double frequency, double damping_ratio, double substep) {
    const double damping = 2 * damping_ratio + substep * frequency;
    const double impulse_scale = 1 / (1 + substep * frequency * damping);
    return {static_cast<float>(frequency / damping), static_cast<float>(1 - impulse_scale),
            static_cast<float>(impulse_scale)};
  }
};

// One sweep over the constraints.
struct SolverPass {
  enum class Kind {
    // Applies the last substep's impulses.
    kWarmStart,
    // Solves with a bias that corrects errors of position.
    kSolve,
    // Solves again without the bias, which removes the velocity that the bias added.
    kRelax,
    // Makes contacts bounce, after the last substep.
    kRestitution
  };

  Kind kind;
  float substep;
  // The seconds since the start of the step.
  float elapsed;
  Softness softness;
  bool is_reversed = false;
};

// Solves the overflow, which is the constraints that got no colour, in sequence on one thread.
template <class Kernel>
struct SolveOverflow {
  Kernel kernel;
  int32_t begin, end;

  SD_INLINE void operator()(int32_t /*only*/) const {
    for (int32_t i = begin; i < end; ++i) kernel.SolveOne(i);
  }
};

}  // namespace spindrift
