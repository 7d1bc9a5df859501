// The sorted particles, as the contacts' kernels see them.
#pragma once

#include "gpu/contact/contact_table.h"

namespace spindrift {

struct Remembered {
  bool is_found = false;
  Vec3f spring = {};
  float slack = 0;
};

struct MemoryView {
  struct Place {
    Out<int32_t> key;
    VectorOut spring;
    Out<float> slack;
  };

  Place places[kRemembered];

  SD_INLINE Remembered Find(int32_t i, uint32_t key) const {
    for (const Place& place : places) {
      if (place.key[i] == 0) break;
      if (static_cast<uint32_t>(place.key[i]) == key)
        return {true, place.spring[i], place.slack[i]};
    }
    return {};
  }
};

struct Members {
  // A particle as one side of a contact.
  struct Side {
    // What it would give a contact if it covered a square spacing, and the share that it does
    // cover.
    float mass;
    float patch;
    float depth;
    // In the world, or zero.
    Vec3f facing;
  };

  In<Matter> matters;
  In<Vertex> vertices;
  In<ClusterState> clusters;
  In<int32_t> object, home;
  Int64View id;
  In<float> age;
  VectorIn moving;
  MemoryView memory;
  ContactRules rules;

  SD_INLINE const Matter& MatterOf(int32_t i) const { return matters[object[i]]; }

  SD_INLINE Side SideOf(int32_t i) const {
    if (home[i] < 0) return {MatterOf(i).mass * kContactShare, 1, rules.spacing / 2, {}};
    const Vertex& vertex = vertices[home[i]];
    Side side{vertex.mass / vertex.patch * kContactShare, vertex.patch, vertex.depth, {}};
    if (vertex.cluster >= 0)
      side.facing =
          Cast<float>(AxesOf(clusters[vertex.cluster].turn).Linear(Cast<double>(vertex.facing)));
    return side;
  }

  // Of the ball that it is where no face of it is known.
  SD_INLINE float RadiusOf(const Side& side) const {
    return Clamp(side.depth, 0.3F * rules.spacing, 0.7F * rules.spacing);
  }
};

}  // namespace spindrift
