// Fills objects' shapes with particles, and lays out their structures.
//
// The lattice points are min + (i + ½) · spacing in the shape's bounding box. A point is used if it
// is inside the shape, outside every earlier object, every structure and every collider, and, where
// the scene has containers, inside one of them. An object's own `points` are all used.
//
// Rigid bodies get the first ids. The rest follow the order of the objects and their copies, and
// within a copy they run along x, then y, then z.
#pragma once

#include "gpu/model/model.h"
#include "gpu/model/state.h"
#include "gpu/partition/rank_layout.h"
#include "gpu/simulation/seed_region.h"

namespace spindrift {

// The bounding box of an object at the time of seeding. It is empty for an object that starts with
// no particles.
Bounds SeedBounds(const Model& model, int object);

// A quick estimate of CountSeeds, from a fixed number of samples. It can miss thin shapes.
double EstimateSeeds(const Model& model, SeedRegions& regions, int object);

// Counts the particles that an object starts with, and stops once the count is past `limit`. The
// work grows with the number of the lattice's rows along x.
int64_t CountSeeds(const Model& model, SeedRegions& regions, int object, int64_t limit);

// Whether every rank starts with all of the object's particles, and not only those that the
// RankLayout assigns to it.
inline bool IsOnEveryRank(const Object& object) {
  return object.structure || object.is_rigid_body();
}

State Seed(const Model& model, const RankLayout& rank_layout = {});

}  // namespace spindrift
