#include "gpu/rigid/broad_phase.h"

#include <absl/strings/str_format.h>

#include "gpu/model/tuning/rigid.h"
#include "gpu/rigid/pair_kernels.h"

namespace spindrift {

BroadPhase::BroadPhase(const Model& model, Device& device, BodyTables& tables)
    : device_(device),
      tables_(tables),
      lists_{PairList(device), PairList(device)},
      fat_boxes_(device),
      has_moved_(device),
      values_(device),
      sorted_values_(device),
      keys_(device),
      sorted_keys_(device),
      found_(device),
      box_bits_(device, 3),
      offsets_(device),
      saved_(device),
      host_saved_(device) {
  double total_radius = 0;
  for (const BodyShape& shape : model.rigid->library.shapes) total_radius += shape.inner_radius;
  cells_per_metre_ = static_cast<double>(model.rigid->library.shapes.size()) / total_radius;
}

absl::Status BroadPhase::Load(const BodyLayout& layout) {
  const int32_t proxies = tables_.proxy_count;
  are_proxies_new_ = true;
  tables_.swept.Resize(proxies);
  tables_.leaves.Resize(proxies);
  tables_.nodes.Resize(4 * int64_t{BoxTree::FirstLeafFor(proxies)} + 1);
  fat_boxes_.Reserve(proxies);
  has_moved_.Reserve(proxies);
  PairList& list = lists_[current_];
  list.count = static_cast<int32_t>(layout.pair_keys.size());
  list.keys.Assign(layout.pair_keys);
  list.used.Assign(layout.pair_sizes);
  list.manifolds.Assign(layout.manifolds);
  device_.Launch("rigid.count_manifolds", {0, list.count},
                 CountManifolds{list.used, list.firsts.Counts(list.count)});
  ASSIGN_OR_RETURN(list.manifold_count, list.firsts.Scan("rigid.scan"));
  return absl::OkStatus();
}

absl::Status BroadPhase::Save(In<BodyState> states, int64_t used,
                              std::vector<SavedManifold>& saved) {
  const PairView list = pairs();
  device_.Launch("rigid.count_manifolds", {0, list.count},
                 CountManifolds{list.used, offsets_.Counts(list.count)});
  offsets_.Start("rigid.scan");
  saved_.Reserve(used);
  device_.Launch("rigid.save", {0, list.count},
                 SaveManifolds{list, tables_.proxies.on(0), states, offsets_.offsets(), saved_});
  ASSIGN_OR_RETURN(const auto values, host_saved_.Read(saved_.data(), used));
  saved.assign(values.begin(), values.end());
  return absl::OkStatus();
}

absl::StatusOr<bool> BroadPhase::Update(double seconds, double max_fall,
                                        const DeviceColliders& colliders) {
  device_.Launch(
      "rigid.bound", {0, tables_.proxy_count},
      BoundProxies{tables_.ViewOn(0), seconds, max_fall, std::exchange(are_proxies_new_, false),
                   tables_.swept.on(0), fat_boxes_, has_moved_});
  ASSIGN_OR_RETURN(const Tally moved, device_.TakeTally());
  if (moved.sum == 0 && !colliders.moves()) return false;
  if (moved.sum > 0) RETURN_IF_ERROR(BuildTree());
  ASSIGN_OR_RETURN(const Tally found, FindPairs(colliders.view()));
  ReplacePairs(found, colliders.view());
  return true;
}

absl::Status BroadPhase::BuildTree() {
  // If the last guess of the keys' bits was wrong, the leaves were out of order. That only made the
  // last tree slower to search, so nothing is redone.
  RETURN_IF_ERROR(box_bits_.Confirm().status());
  const int32_t count = tables_.proxy_count;
  keys_.Reserve(count);
  values_.Reserve(count);
  sorted_keys_.Reserve(count);
  device_.Launch("rigid.key_boxes", {0, count},
                 KeyBoxCentres{fat_boxes_, cells_per_metre_, keys_, values_});
  device_.SortPairs("rigid.sort_boxes", keys_.data(), values_.data(), sorted_keys_.data(),
                    tables_.leaves.on(0).data, count, box_bits_.Guess(keys_, count));
  const int32_t first_leaf = BoxTree::FirstLeafFor(count);
  for (int32_t end = 4 * first_leaf + 1; end > 0; end = (end - 1) / 4) {
    device_.Launch(
        "rigid.fit_tree", {(end - 1) / 4, end},
        FitNodes{fat_boxes_, tables_.leaves.on(0), count, first_leaf, tables_.nodes.on(0)});
  }
  return absl::OkStatus();
}

absl::StatusOr<Tally> BroadPhase::FindPairs(const ColliderView& colliders) {
  const int64_t max_pairs =
      Min<int64_t>(kMaxRigidPairsBase + kMaxRigidPairsPerProxy * int64_t{tables_.proxy_count},
                   INT32_MAX / kMaxPatches);
  const PairView old = pairs();
  while (true) {
    const int64_t zero[] = {0};
    found_.Assign(zero);
    const auto capacity = static_cast<int64_t>(Min(keys_.capacity(), values_.capacity()));
    device_.Launch(
        "rigid.find_pairs", {0, tables_.proxy_count},
        spindrift::FindPairs{tables_.ViewOn(0), tables_.TreeOn(0), fat_boxes_, has_moved_,
                             colliders, old.keys, old.count, capacity, found_, keys_, values_});
    ASSIGN_OR_RETURN(const Tally found, device_.TakeTally());
    if (found.sum <= capacity) return found;
    if (found.sum > max_pairs) {
      return absl::OutOfRangeError(
          absl::StrFormat("%d rigid bodies make %d pairs that may touch, over the limit of %d; "
                          "start or emit them farther apart",
                          tables_.count, found.sum, max_pairs));
    }
    keys_.Reserve(found.sum);
    values_.Reserve(found.sum);
  }
}

void BroadPhase::ReplacePairs(const Tally& found, const ColliderView& colliders) {
  const auto count = static_cast<int32_t>(found.sum);
  const PairView old = pairs();
  PairList& list = lists_[current_ = 1 - current_];
  list.count = count;
  list.keys.Reserve(count);
  list.used.Reserve(count);
  sorted_values_.Reserve(count);
  const uint64_t bits = BitsUpTo(Max(tables_.proxy_count, colliders.count));
  if (count > 0)
    device_.SortPairs("rigid.sort_pairs", keys_.data(), values_.data(), list.keys.data(),
                      sorted_values_.data(), count, bits << 32 | PairKey::kCollider | bits);
  device_.Launch("rigid.size_pairs", {0, count},
                 SizePairs{list.keys, colliders, list.firsts.Counts(count)});
  list.firsts.Start("rigid.scan");
  list.manifold_count = found.second_sum;
  list.manifolds.Reserve(list.manifold_count);
  device_.Launch("rigid.carry", {0, count}, CarryManifolds{old, list.view()});
}

}  // namespace spindrift
