// The tables that follow from which rigid bodies there are. Host code.
#pragma once

#include "gpu/collider/device_colliders.h"
#include "gpu/model/rigid/rigid_model.h"
#include "gpu/model/rigid/rigid_state.h"
#include "gpu/rigid/manifold.h"

namespace spindrift {

struct BodyLayout {
  // `ids` ascend, and `forms` are beside them. What `saved` says of the dead is dropped, and wakes
  // what they touched.
  BodyLayout(const RigidModel& model, std::vector<int64_t> ids, std::span<const int32_t> forms,
             const RigidState& saved, const DeviceColliders& colliders);

  int32_t count() const { return static_cast<int32_t>(ids.size()); }
  // Its place, or -1 where it is not there.
  int32_t Find(int64_t id) const;

  std::vector<int64_t> ids;
  std::vector<BodyState> memory;
  std::vector<Proxy> proxies;
  // See PairView.
  std::vector<uint64_t> pair_keys;
  std::vector<int32_t> pair_sizes;
  std::vector<Manifold> manifolds;
  // Beside the model's joints.
  std::vector<IslandEdge> joint_ties;
  std::vector<JointState> joint_memory;
  // See CollidePairs.
  std::vector<uint64_t> excluded;

 private:
  void AddManifold(const SavedManifold& saved, const DeviceColliders& colliders);
  void AddJoint(const Joint& joint, JointState own);
  void Exclude(int32_t a, int32_t b);
  // -1 where the body has no such piece.
  int32_t ProxyOf(int32_t body, int32_t piece) const;

  // Each body's first, and then their count.
  std::vector<int32_t> first_proxies_;
  std::vector<std::pair<uint64_t, const Manifold*>> keyed_;
};

}  // namespace spindrift
