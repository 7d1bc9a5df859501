// Fills objects' shapes with particles, and lays out their structures.
//
// The points are min + (i + ½) · spacing in the shape's bounding box. One is used if it is inside
// the shape, outside every earlier object, every structure and every collider, and, where the scene
// has containers, inside one of them. An object's own `points` are all used. Rigid bodies have the
// first ids. Then they follow the objects and their copies, and within one run along x, then y,
// then z.
#pragma once

#include "gpu/model/model.h"
#include "gpu/model/state.h"
#include "gpu/partition/rank_layout.h"
#include "gpu/simulation/seed_region.h"

namespace spindrift {

// The box around an object at the moment of seeding. It is empty for one that starts with nothing.
Bounds SeedBounds(const Model& model, int object);

// A quick estimate of CountSeeds, from a fixed number of samples. It can miss thin shapes.
double EstimateSeeds(const Model& model, SeedRegions& regions, int object);

// The work grows with the lattice's rows along x. Stops counting once it is past `limit`.
int64_t CountSeeds(const Model& model, SeedRegions& regions, int object, int64_t limit);

// Whether every rank starts with all of its particles, and not only with its own hand of them.
inline bool IsOnEveryRank(const Object& object) {
  return object.structure || object.is_rigid_body();
}

State Seed(const Model& model, const RankLayout& rank_layout = {});

}  // namespace spindrift
