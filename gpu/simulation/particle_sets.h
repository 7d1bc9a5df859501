// One rank's particles, on its devices. They last through edits, which replace the model and the
// solvers.
#pragma once

#include "gpu/deformable/structure_instances.h"
#include "gpu/effects/plain_set.h"
#include "gpu/model/state.h"
#include "gpu/rigid/body_set.h"

namespace spindrift {

class ParticleSets {
 public:
  // The model, the devices and the transport must outlive this.
  ParticleSets(const Model& model, const State& state, std::span<Device* const> devices,
               const Partitioning& partitioning, Transport& transport);

  // The number of particles on all the ranks.
  int64_t count() const { return sorted.count() + plain.count() + bodies.count(); }
  // This rank's particles, without ghosts: the sorted partitions, then as many parts of the plain
  // set, and then the rigid bodies if the scene has any.
  ParticleSpans Spans();

 private:
  // The model's schema, without the columns that only the host keeps.
  Schema sorted_schema_;
  bool has_bodies_;

 public:
  // Liquids, grains and structures, which are sorted in space and feel their neighbours.
  PartitionedSet sorted;
  PlainSet plain;
  BodySet bodies;
  StructureInstances structures;
  // Greater than every id that has been used.
  int64_t next_id;
};

}  // namespace spindrift
