// The broad phase. It keeps the list of pairs that may touch, with their manifolds. See
// pair_kernels.h.
#pragma once

#include "gpu/particles/key_bits.h"
#include "gpu/rigid/body_tables.h"
#include "gpu/rigid/layout.h"

namespace spindrift {

class BroadPhase {
 public:
  // The device and the tables must outlive this object.
  BroadPhase(const Model& model, Device& device, BodyTables& tables);

  // Replaces the pairs and their manifolds with the layout's.
  absl::Status Load(const BodyLayout& layout);
  // Copies the manifolds to the host. `used` is how many of them are in use.
  absl::Status Save(In<BodyState> states, int64_t used, std::vector<SavedManifold>& saved);

  // Updates the pairs, and returns whether the list was rebuilt. Call it once the bodies are loaded
  // for the step. `max_fall` is as in BoundProxies.
  absl::StatusOr<bool> Update(double seconds, double max_fall, const DeviceColliders& colliders);

  PairView pairs() { return lists_[current_].view(); }
  // The number of manifolds that the pairs have capacity for.
  int64_t manifold_count() const { return lists_[current_].manifold_count; }

 private:
  struct PairList {
    explicit PairList(Device& device)
        : keys(device), firsts(device), used(device), manifolds(device) {}
    PairView view() { return {keys, count, firsts.offsets(), used, manifolds}; }

    int32_t count = 0;
    int64_t manifold_count = 0;
    Buffer<uint64_t> keys;
    PrefixSum firsts;
    Buffer<int32_t> used;
    Buffer<Manifold> manifolds;
  };

  absl::Status BuildTree();
  // Writes the pairs to `keys_`, unsorted, and returns the FindPairs kernel's tally.
  absl::StatusOr<Tally> FindPairs(const ColliderView& colliders);
  // Sorts the pairs that were found into the other list, and carries their manifolds over.
  void ReplacePairs(const Tally& found, const ColliderView& colliders);

  Device& device_;
  BodyTables& tables_;
  // The resolution of the Morton grid. A cell is the shapes' mean inner radius.
  double cells_per_metre_ = 0;
  bool are_proxies_new_ = true;
  PairList lists_[2];
  int current_ = 0;
  Buffer<Bounds> fat_boxes_;
  Buffer<int32_t> has_moved_, values_, sorted_values_;
  Buffer<uint64_t> keys_, sorted_keys_;
  Buffer<int64_t> found_;
  KeyBits box_bits_;
  PrefixSum offsets_;
  Buffer<SavedManifold> saved_;
  HostBuffer<SavedManifold> host_saved_;
};

}  // namespace spindrift
