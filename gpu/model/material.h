// The materials of objects, and the per-vertex data of structures, as kernels read them.
#pragma once

#include "gpu/math/quaternion.h"

namespace spindrift {

struct Material {
  enum class Kind { kLiquid, kRigidBody, kGrains, kCloth, kStrands, kSoftBody, kQuads };

  // Collision filter bits. Liquids interact through pressure, and quads through their edges, so
  // neither makes particle contacts with its own kind. The other bits are the scene's groups.
  static constexpr uint32_t kLiquidBit = 1U << 30;
  static constexpr uint32_t kQuadsBit = 1U << 31;
  static constexpr int kMaxGroups = 30;

  Kind kind = Kind::kLiquid;
  // Two particles make no contact if one `ignores` any of the other's `bits`.
  uint32_t bits = kLiquidBit | 1U;
  uint32_t ignores = kLiquidBit;
  // The mass of one particle, in kg. In a structure, it is the mass of a typical particle that
  // covers one square spacing.
  float mass = 0;
  float friction = 0;
  float static_friction = 0;
  float restitution = 0;
  // The attraction between touching particles, in newtons: a grain's cohesion, or a liquid's
  // adhesion.
  float adhesion = 0;
  // A liquid's drag at a contact, in kg/s.
  float viscous_drag = 0;
  // Two particles of one part collide only if they are at least this many metres apart in the rest
  // shape. The default turns self-collision off.
  float min_rest_distance = 1e18F;
  // Whether it is a shape-matched body that does not deform.
  bool is_rigid = false;
  // Whether it is a liquid of the FLIP solver, whose grid keeps it out of bodies.
  bool is_on_grid = false;

  // These are the scene keys of the same names; see scene.proto.
  float damping = 0;
  float drag = 0;
  float lift = 0;
  float pressure = 0;
  float tear = 0;
  float yield = 0;
  float creep = 0;
  // Constraints are evaluated at positions extrapolated this many seconds past the end of the
  // substep. That gives stiffness-proportional (Rayleigh) damping.
  float damping_time = 0;

  SD_INLINE bool is_liquid() const { return kind == Kind::kLiquid; }
  // Whether it is a solid that is not immersed. See gpu/coupling/immersion.h.
  SD_INLINE bool makes_liquid_contacts() const { return (ignores & kLiquidBit) == 0; }
  SD_INLINE bool has_structure() const { return kind > Kind::kGrains; }
};

// One particle of a structure.
struct Vertex {
  static constexpr int32_t kNoCluster = -1;
  static constexpr int32_t kNoAnchor = -1;

  // The rest position. Only its distances from the other vertices of its part are used.
  Vec3f rest = {};
  float mass = 1;
  // This is zero while the vertex is pinned.
  float inverse_mass = 0;
  // The fraction of a square spacing that the vertex covers, up to 1.
  float area_fraction = 1;
  // The area exposed to the air, in m².
  float area = 0;
  // The distance from the vertex to the surface that it represents, in metres.
  float depth = 0;
  // For a shape-matched body, in the rest pose: the direction to that surface, and the offset from
  // the centre of the shape. The direction is shorter than 1 where several faces are equally near.
  Vec3f normal = {}, arm = {};
  // For a rigid shape-matched body: the greatest acceleration of this point per unit of force
  // applied here, in 1/kg. It includes the rotation that the force causes.
  float point_inverse_mass = 0;
  int32_t part = 0;
  int32_t cluster = kNoCluster;
  int32_t anchor = kNoAnchor;
  int32_t object = 0;
  // Identifies a quad in the QuadContactHistory of another.
  uint32_t key = 0;
};

// What a shape-matching cluster carries from one substep to the next.
struct ClusterState {
  Quaternion<float> rotation = {0, 0, 0, 1};
  // The plastic strain: xx, yy and zz in `stretch`, then yz, zx and xy in `shear`.
  Vec3f stretch = {}, shear = {};
};

// A quad's contacts with higher-numbered quads, as the last step left them.
struct QuadContactHistory {
  static constexpr int kSlots = 8;
  struct Slot {
    uint32_t key;
    float spring, slack;
    // The relaxed overlap at each of the two contact points; see QuadPairs.
    float relaxation[2];
  };

  Slot slots[kSlots] = {};
};

}  // namespace spindrift
