// The nearest point of a mesh.
#pragma once

#include "gpu/geometry/distance_field.h"
#include "gpu/geometry/primitive.h"

namespace spindrift {

// The triangles that could be the nearest to any point within `slack` of one that has been searched
// from. A resting particle is pushed out by a hair and tested again, and that then needs no search.
struct Shortlist {
  static constexpr int kMax = 12;

  // Tells the meshes apart.
  const BvhNode* mesh = nullptr;
  Vec3d centre;
  double slack;
  // Over kMax, they are not all here.
  int count;
  int32_t triangles[kMax];

  SD_INLINE bool Covers(const Bvh& bvh, const Vec3d& p) const {
    return mesh == bvh.nodes.data && count <= kMax && Dot(p - centre, p - centre) <= slack * slack;
  }
};

// Returns its triangle, if it is nearer than `surface.distance`, or else -1. Calls that share a
// shortlist see each mesh at one moment, and look no farther than the call before.
SD_OUTLINE int32_t FindNearest(const DistanceField& field, const Bvh& seen, const Vec3d& p,
                               Surface& surface, Shortlist* shortlist = nullptr) {
  const bool is_known = shortlist != nullptr && shortlist->Covers(seen, p);
  const FieldCell cell = is_known ? FieldCell{} : field.CellAt(p);
  const bool lists = shortlist != nullptr && cell.count == FieldCell::kCrowded;
  const double slack = lists ? surface.distance / 64 : 0;
  if (lists) {
    shortlist->mesh = seen.nodes.data;
    shortlist->centre = p;
    shortlist->slack = slack;
    shortlist->count = 0;
  }

  int32_t found = -1;
  Vec3d nearest = {};
  double reach = surface.distance + slack;
  const auto visit = [&](int32_t i) SD_LAMBDA {
    const Vec3d away = p - seen[i].Closest(p);
    if (Dot(away, away) >= reach * reach) return;
    if (lists && ++shortlist->count <= Shortlist::kMax)
      shortlist->triangles[shortlist->count - 1] = i;
    if (Dot(away, away) >= surface.distance * surface.distance) return;
    nearest = away;
    surface.distance = Length(away);
    reach = Min(reach, surface.distance + 2 * slack);
    found = i;
  };
  if (cell.count == FieldCell::kCrowded) {
    seen.Search(
        [&](const Bounds& bounds) SD_LAMBDA {
          const double squared = bounds.DistanceSquared(p);
          return squared < reach * reach ? squared : kFar;
        },
        visit);
  } else {
    for (int32_t i = 0; i < (is_known ? shortlist->count : cell.count); ++i) {
      visit(is_known ? shortlist->triangles[i] : field.listed[cell.first + i]);
    }
  }
  if (found >= 0) surface.normal = DirectionOr(nearest, surface.normal);
  return found;
}

}  // namespace spindrift
