// The structures that are in a scene now, in host memory, with all their state but their particles'
// places and velocities. A State holds that in the particles' own planes, so it needs no format of
// its own. The ids of a piece's particles are consecutive.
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

  bool Has(const Structure::Link& link) const;
  bool Has(const Structure::Face& face) const;

  int32_t object;
  const Structure* structure;
  std::vector<bool> is_alive;
  std::vector<uint32_t> torn;
  std::vector<ClusterState> clusters;
  std::vector<QuadContactHistory> quads;
};

class StructureInstances {
 public:
  // The model's structures must outlive this.
  StructureInstances(const Model& model, const HostParticles& particles);

  // Whether the particles' planes make sense as pieces.
  static bool AreSound(const Model& model, const HostParticles& particles);

  // By the first id.
  auto begin() { return pieces_.begin(); }
  auto end() { return pieces_.end(); }
  auto begin() const { return pieces_.begin(); }
  auto end() const { return pieces_.end(); }
  bool empty() const { return pieces_.empty(); }

  void Add(int64_t first_id, StructureInstance piece);
  // A body or a quad dies with any of its particles. Returns the ids of those others, in order.
  // Ids of no piece are ignored.
  std::vector<int64_t> Kill(std::span<const int64_t> ids);
  // Of the two particles' link.
  void Tear(int64_t id, int64_t other);
  // Whether any of those three has been called since the last call.
  bool TakeChange() { return std::exchange(has_changed_, false); }
  void DropTheDead();

  void Save(const Model& model, HostParticles& particles) const;

 private:
  std::map<int64_t, StructureInstance> pieces_;
  bool has_changed_ = true;
};

}  // namespace spindrift
