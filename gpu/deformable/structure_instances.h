// The live instances of the scene's structures, in host memory, with all their state except their
// particles' positions and velocities. A State stores this in the particles' own columns, so it
// needs no format of its own. The particles of an instance have consecutive ids.
#pragma once

#include <map>
#include <span>
#include <utility>

#include "gpu/model/model.h"

namespace spindrift {

struct StructureInstance {
  StructureInstance(int32_t object, const Structure& structure,
                    const Quaternion<float>& rotation = {0, 0, 0, 1})
      : object(object),
        structure(&structure),
        is_alive(structure.size()),
        torn(structure.size()),
        clusters(structure.clusters.size(), {rotation}),
        quads(structure.quads.size()) {}

  // Whether the link or the face still exists, after any tears and deaths.
  bool Has(const Structure::Link& link) const;
  bool Has(const Structure::Face& face) const;

  int32_t object;
  const Structure* structure;
  std::vector<bool> is_alive;
  // For each vertex, the bits of its torn links; see Structure::Link::tear_bit.
  std::vector<uint32_t> torn;
  std::vector<ClusterState> clusters;
  std::vector<QuadContactHistory> quads;
};

class StructureInstances {
 public:
  // Reads the instances from the particles' columns. The model's structures must outlive this.
  StructureInstances(const Model& model, const HostParticles& particles);

  // Whether the particles' columns describe valid instances, whose ranges of ids do not overlap.
  static bool IsValid(const Model& model, const HostParticles& particles);

  // These iterate over pairs of a first id and an instance, in the order of the ids.
  auto begin() { return instances_.begin(); }
  auto end() { return instances_.end(); }
  auto begin() const { return instances_.begin(); }
  auto end() const { return instances_.end(); }
  bool empty() const { return instances_.empty(); }

  void Add(int64_t first_id, StructureInstance instance);
  // Marks particles as dead. A shape-matched body or a quad dies with any of its particles, so this
  // returns the sorted ids of the others that must die too. Ids in no instance are ignored.
  std::vector<int64_t> Kill(std::span<const int64_t> ids);
  // Tears the link from the particle `id` to the particle `other`.
  void Tear(int64_t id, int64_t other);
  // Returns whether Add, Kill or Tear has changed anything since the last call.
  bool TakeChange() { return std::exchange(has_changed_, false); }
  // Removes the instances that have no particle left.
  void RemoveDead();

  // Writes the instances to the particles' columns.
  void Save(const Model& model, HostParticles& particles) const;

 private:
  std::map<int64_t, StructureInstance> instances_;
  bool has_changed_ = true;
};

}  // namespace spindrift
