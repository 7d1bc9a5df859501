// Keeps the list of pairs that may touch, with their manifolds. See pair_kernels.h.
#pragma once

#include "gpu/particles/key_bits.h"
#include "gpu/rigid/body_tables.h"
#include "gpu/rigid/layout.h"

namespace spindrift {

class BroadPhase {
 public:
  // The device and the tables must outlive this.
  BroadPhase(const Model& model, Device& device, BodyTables& tables);

  absl::Status Load(const BodyLayout& layout);
  // `used` is how many manifolds the pairs use.
  absl::Status Save(In<BodyState> memory, int64_t used, std::vector<SavedManifold>& saved);

  // With the bodies open for a step. `fall` is as in BoundProxies. Returns whether the list is new.
  absl::StatusOr<bool> Update(double seconds, double fall, const DeviceColliders& colliders);

  PairView pairs() { return lists_[current_].view(); }
  // The room that the pairs have for them.
  int64_t manifold_count() const { return lists_[current_].manifold_count; }

 private:
  struct List {
    explicit List(Device& device) : keys(device), firsts(device), used(device), manifolds(device) {}
    PairView view() { return {keys, count, firsts.offsets(), used, manifolds}; }

    int32_t count = 0;
    int64_t manifold_count = 0;
    Buffer<uint64_t> keys;
    PrefixSum firsts;
    Buffer<int32_t> used;
    Buffer<Manifold> manifolds;
  };

  absl::Status BuildTree();
  // Leaves them in no order, and returns that kernel's tally.
  absl::StatusOr<Tally> FindPairs(const ColliderView& colliders);
  void Renew(const Tally& found, const ColliderView& colliders);

  Device& device_;
  BodyTables& tables_;
  // Of the tree's grid.
  double per_metre_ = 0;
  bool are_new_ = true;
  List lists_[2];
  int current_ = 0;
  Buffer<Bounds> roomy_;
  Buffer<int32_t> has_moved_, values_, sorted_values_;
  Buffer<uint64_t> keys_, sorted_keys_;
  Buffer<int64_t> found_;
  KeyBits box_bits_;
  PrefixSum offsets_;
  Buffer<SavedManifold> saved_;
  HostBuffer<SavedManifold> host_saved_;
};

}  // namespace spindrift
