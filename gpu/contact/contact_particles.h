// The view of the sorted particles that the contact kernels read.
#pragma once

#include "gpu/contact/contact_table.h"
#include "gpu/model/material.h"
#include "gpu/model/solid_attributes.h"
#include "gpu/particles/position.h"

namespace spindrift {

// The contacts that each particle carries from the last step. A key of zero ends a particle's list.
struct ContactHistoryView {
  struct Entry {
    Out<int32_t> key;
    VectorOut spring;
    Out<float> slack;
  };

  Entry entries[kContactHistorySize];

  SD_INLINE ContactHistory Find(int32_t i, uint32_t key) const {
    for (const Entry& entry : entries) {
      if (entry.key[i] == 0) break;
      if (static_cast<uint32_t>(entry.key[i]) == key)
        return {true, entry.spring[i], entry.slack[i]};
    }
    return {};
  }
};

struct ContactParticles {
  static constexpr int32_t kNoPart = -1;

  // A particle as one side of a contact.
  struct Side {
    // The mass that the particle would give a contact if it covered one square spacing, and the
    // fraction of a square spacing that it does cover.
    float mass;
    float area_fraction;
    float depth;
    // For a particle of a shape-matched body: the outward normal of the nearest surface, and the
    // offset from the body's centre. They are Vertex::normal and Vertex::arm, in world axes.
    Vec3f normal, arm;
    // For a cloth that something else may touch: its normal, scaled by the radius of the disc of
    // cloth that the particle represents. Otherwise it is zero.
    Vec3f sheet;
    // The shape-matched body that the particle is in, as Vertex::part, or else kNoPart.
    int32_t part = kNoPart;
  };

  In<Material> materials;
  In<Vertex> vertices;
  In<ClusterState> clusters;
  // Side::sheet for each vertex. It is null in a scene that needs none.
  In<Vec3f> sheets;
  In<int32_t> object, vertex_slot;
  Int64View id;
  In<float> age;
  VectorIn substep_velocity;
  // See SolidAttributes::support. It is null in a scene without a liquid.
  VectorIn support;
  ContactHistoryView history;
  ContactSettings settings;

  SD_INLINE const Material& MaterialOf(int32_t i) const { return materials[object[i]]; }

  SD_INLINE Side SideOf(int32_t i) const {
    if (vertex_slot[i] == kNoVertexSlot)
      return {MaterialOf(i).mass * kContactMassFraction,
              1,
              settings.spacing * (MaterialOf(i).is_liquid() ? kLiquidDepth : 0.5F),
              {},
              {},
              {}};
    const Vertex& vertex = vertices[vertex_slot[i]];
    Side side{vertex.mass / vertex.area_fraction * kContactMassFraction,
              vertex.area_fraction,
              vertex.depth,
              {},
              {},
              sheets.data == nullptr ? Vec3f{} : sheets[vertex_slot[i]]};
    if (vertex.cluster == Vertex::kNoCluster) return side;
    const Affine axes = AxesOf(clusters[vertex.cluster].rotation);
    side.normal = Cast<float>(axes.Linear(Cast<double>(vertex.normal)));
    side.arm = Cast<float>(axes.Linear(Cast<double>(vertex.arm)));
    side.part = vertex.part;
    return side;
  }

  // The particle's radius as a sphere, for contacts that use no surface normal.
  SD_INLINE float RadiusOf(const Side& side) const {
    return Clamp(side.depth, kMinContactRadius * settings.spacing,
                 kMaxContactRadius * settings.spacing);
  }
};

}  // namespace spindrift
