// The sorted particles, as the contacts' kernels see them.
#pragma once

#include "gpu/contact/contact_table.h"
#include "gpu/model/material.h"
#include "gpu/particles/position.h"

namespace spindrift {

struct ContactHistoryView {
  struct Place {
    Out<int32_t> key;
    VectorOut spring;
    Out<float> slack;
  };

  Place places[kContactHistorySize];

  SD_INLINE ContactHistory Find(int32_t i, uint32_t key) const {
    for (const Place& place : places) {
      if (place.key[i] == 0) break;
      if (static_cast<uint32_t>(place.key[i]) == key)
        return {true, place.spring[i], place.slack[i]};
    }
    return {};
  }
};

struct ContactParticles {
  // In spacings. A liquid does not count solids in its density, and so crowds a little beside them.
  // It stands off by that much more than half a spacing, and a body displaces its own volume.
  static constexpr float kLiquidDepth = 0.65F;

  // A particle as one side of a contact.
  struct Side {
    // What it would give a contact if it covered a square spacing, and the share that it does
    // cover.
    float mass;
    float patch;
    float depth;
    // See Vertex. They are in the world's axes.
    Vec3f facing, arm;
    // Of a cloth that other materials may meet: its normal, times how far it reaches to the side.
    Vec3f sheet;
    // Of a body's particle, or else -1.
    int32_t body = -1;
  };

  In<Material> materials;
  In<Vertex> vertices;
  In<ClusterState> clusters;
  // By vertex; see Side. Null in a scene that needs none.
  In<Vec3f> sheets;
  In<int32_t> object, home;
  Int64View id;
  In<float> age;
  VectorIn moving;
  ContactHistoryView memory;
  ContactSettings rules;

  SD_INLINE const Material& MaterialOf(int32_t i) const { return materials[object[i]]; }

  SD_INLINE Side SideOf(int32_t i) const {
    if (home[i] < 0)
      return {MaterialOf(i).mass * kContactMassFraction,
              1,
              rules.spacing * (MaterialOf(i).is_liquid() ? kLiquidDepth : 0.5F),
              {},
              {},
              {}};
    const Vertex& vertex = vertices[home[i]];
    Side side{vertex.mass / vertex.patch * kContactMassFraction, vertex.patch, vertex.depth, {}, {},
              sheets.data == nullptr ? Vec3f{} : sheets[home[i]]};
    if (vertex.cluster < 0) return side;
    const Affine axes = AxesOf(clusters[vertex.cluster].rotation);
    side.facing = Cast<float>(axes.Linear(Cast<double>(vertex.facing)));
    side.arm = Cast<float>(axes.Linear(Cast<double>(vertex.arm)));
    side.body = vertex.part;
    return side;
  }

  // Of the ball that it is where no face of it is known.
  SD_INLINE float RadiusOf(const Side& side) const {
    return Clamp(side.depth, 0.3F * rules.spacing, 0.7F * rules.spacing);
  }
};

}  // namespace spindrift
