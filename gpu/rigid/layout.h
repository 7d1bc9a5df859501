// The solver's tables that depend on which rigid bodies exist. They are rebuilt after births,
// deaths, broken joints, edits and resumes. Host code.
#pragma once

#include "gpu/collider/device_colliders.h"
#include "gpu/model/rigid/rigid_model.h"
#include "gpu/model/rigid/rigid_state.h"
#include "gpu/rigid/manifold.h"

namespace spindrift {

struct BodyLayout {
  // The index of a body or a proxy that does not exist. Island edges store it too.
  static constexpr int32_t kAbsent = -1;

  // `ids` must ascend, and `shapes` gives the shape of each. The saved state of dead bodies is
  // dropped, and the bodies that they touched are woken.
  BodyLayout(const RigidModel& model, std::vector<int64_t> ids, std::span<const int32_t> shapes,
             const RigidState& saved, const DeviceColliders& colliders);

  int32_t count() const { return static_cast<int32_t>(ids.size()); }
  // Returns the index of the body with this id, or kAbsent.
  int32_t Find(int64_t id) const;

  std::vector<int64_t> ids;
  std::vector<BodyState> body_states;
  std::vector<Proxy> proxies;
  // The pairs that have saved manifolds, with the number of manifolds of each. See PairView.
  std::vector<uint64_t> pair_keys;
  std::vector<int32_t> pair_sizes;
  std::vector<Manifold> manifolds;
  // One of each for every joint of the model.
  std::vector<IslandEdge> joint_edges;
  std::vector<JointState> joint_states;
  // See CollidePairs::excluded.
  std::vector<uint64_t> excluded;

 private:
  void AddManifold(const SavedManifold& saved, const DeviceColliders& colliders);
  void AddJoint(const Joint& joint, JointState state);
  void Exclude(int32_t a, int32_t b);
  // Returns kAbsent if the body has no such piece.
  int32_t ProxyOf(int32_t body, int32_t piece) const;

  // The index of each body's first proxy, and then the number of proxies.
  std::vector<int32_t> first_proxies_;
  std::vector<std::pair<uint64_t, const Manifold*>> keyed_manifolds_;
};

}  // namespace spindrift
