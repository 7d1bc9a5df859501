// What an object is made of, as the solids' kernels see it.
#pragma once

#include "gpu/math/quaternion.h"

namespace spindrift {

struct Material {
  enum class Kind { kLiquid, kRigidBody, kGrains, kCloth, kStrands, kSoftBody, kQuads };

  // Liquids meet each other by pressure, and quads by their edges, so neither do as particles. The
  // other bits are the scene's groups.
  static constexpr uint32_t kLiquidBit = 1U << 30;
  static constexpr uint32_t kQuadsBit = 1U << 31;
  static constexpr int kMaxGroups = 30;

  Kind kind = Kind::kLiquid;
  // Two particles make no contact if one `ignores` any of the other's `bits`.
  uint32_t bits = kLiquidBit | 1U;
  uint32_t ignores = kLiquidBit;
  // Of a particle; in a structure, of a typical one that covers a square spacing.
  float mass = 0;
  float friction = 0;
  float static_friction = 0;
  float restitution = 0;
  // In newtons, between touching particles: a grain's cohesion, or a liquid's adhesion.
  float pull = 0;
  // A liquid's drag at a contact, in kg/s.
  float viscous_drag = 0;
  // Two particles of one part collide only if they are this many metres apart at rest.
  float min_apart = 1e18F;
  // Of a shape-matched body.
  bool is_rigid = false;

  // See scene.proto.
  float damping = 0;
  float drag = 0;
  float lift = 0;
  float pressure = 0;
  float tear = 0;
  float yield = 0;
  float creep = 0;
  // Constraints see it this many seconds further on its way, which damps them.
  float lead = 0;

  SD_INLINE bool is_liquid() const { return kind == Kind::kLiquid; }
  SD_INLINE bool has_structure() const { return kind > Kind::kGrains; }
};

// One particle of a structure.
struct Vertex {
  // Only its distances from others of the part matter.
  Vec3f rest = {};
  float mass = 1;
  // Zero while it is pinned.
  float inverse_mass = 0;
  // The share of a square spacing that it covers, up to 1.
  float patch = 1;
  // What the air meets, in m².
  float area = 0;
  // The distance to the surface that it stands for. A body's also has the way there at rest, which
  // is short of unit length where several faces are as near, and its offset from the body's centre.
  float depth = 0;
  Vec3f facing = {}, arm = {};
  // Of a rigid body's: the most that a push here accelerates this place, in 1/kg.
  float leverage = 0;
  int32_t part = 0;
  int32_t cluster = -1;
  int32_t anchor = -1;
  int32_t object = 0;
  // Quads remember each other by it.
  uint32_t key = 0;
};

struct ClusterState {
  Quaternion<float> rotation = {0, 0, 0, 1};
  // The strain that has become permanent: xx, yy and zz, then yz, zx and xy.
  Vec3f stretch = {}, shear = {};
};

// A quad's contacts with the quads after it, from the last step.
struct QuadContactHistory {
  static constexpr int kSlots = 8;
  struct Slot {
    uint32_t key;
    float spring, slack;
    float give[2];
  };

  Slot slots[kSlots] = {};
};

}  // namespace spindrift
