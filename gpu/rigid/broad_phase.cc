#include "gpu/rigid/broad_phase.h"

#include <absl/strings/str_format.h>

#include "gpu/rigid/pair_kernels.h"

namespace spindrift {

BroadPhase::BroadPhase(const Model& model, Device& device, BodyTables& tables)
    : device_(device),
      tables_(tables),
      lists_{List(device), List(device)},
      roomy_(device),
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
  double mean = 0;
  for (const BodyShape& form : model.rigid->library.forms) mean += form.inner;
  per_metre_ = static_cast<double>(model.rigid->library.forms.size()) / mean;
}

absl::Status BroadPhase::Load(const BodyLayout& layout) {
  const int32_t proxies = tables_.proxy_count;
  are_new_ = true;
  tables_.swept.Resize(proxies);
  tables_.leaves.Resize(proxies);
  tables_.nodes.Resize(4 * int64_t{BoxTree::FirstLeafFor(proxies)} + 1);
  roomy_.Reserve(proxies);
  has_moved_.Reserve(proxies);
  List& list = lists_[current_];
  list.count = static_cast<int32_t>(layout.pair_keys.size());
  list.keys.Assign(layout.pair_keys);
  list.used.Assign(layout.pair_sizes);
  list.manifolds.Assign(layout.manifolds);
  device_.Launch("rigid.count_manifolds", {0, list.count},
                 CountManifolds{list.used, list.firsts.Counts(list.count)});
  ASSIGN_OR_RETURN(list.manifold_count, list.firsts.Scan("rigid.scan"));
  return absl::OkStatus();
}

absl::Status BroadPhase::Save(In<BodyState> memory, int64_t used,
                              std::vector<SavedManifold>& saved) {
  const PairView list = pairs();
  device_.Launch("rigid.count_manifolds", {0, list.count},
                 CountManifolds{list.used, offsets_.Counts(list.count)});
  offsets_.Start("rigid.scan");
  saved_.Reserve(used);
  device_.Launch("rigid.save", {0, list.count},
                 SaveManifolds{list, tables_.proxies.on(0), memory, offsets_.offsets(), saved_});
  ASSIGN_OR_RETURN(const auto values, host_saved_.Read(saved_.data(), used));
  saved.assign(values.begin(), values.end());
  return absl::OkStatus();
}

absl::StatusOr<bool> BroadPhase::Update(double seconds, double fall,
                                        const DeviceColliders& colliders) {
  device_.Launch("rigid.bound", {0, tables_.proxy_count},
                 BoundProxies{tables_.ViewOn(0), seconds, fall, std::exchange(are_new_, false),
                              tables_.swept.on(0), roomy_, has_moved_});
  ASSIGN_OR_RETURN(const Tally moved, device_.TakeTally());
  if (moved.sum == 0 && !colliders.moves()) return false;
  if (moved.sum > 0) RETURN_IF_ERROR(BuildTree());
  ASSIGN_OR_RETURN(const Tally found, FindPairs(colliders.view()));
  Renew(found, colliders.view());
  return true;
}

absl::Status BroadPhase::BuildTree() {
  // Leaves in a wrong order only made the last tree slower to search.
  RETURN_IF_ERROR(box_bits_.Confirm().status());
  const int32_t count = tables_.proxy_count;
  keys_.Reserve(count);
  values_.Reserve(count);
  sorted_keys_.Reserve(count);
  device_.Launch("rigid.key_boxes", {0, count}, KeyBoxes{roomy_, per_metre_, keys_, values_});
  device_.SortPairs("rigid.sort_boxes", keys_.data(), values_.data(), sorted_keys_.data(),
                    tables_.leaves.on(0).data, count, box_bits_.Guess(keys_, count));
  const int32_t first_leaf = BoxTree::FirstLeafFor(count);
  for (int32_t end = 4 * first_leaf + 1; end > 0; end = (end - 1) / 4) {
    device_.Launch("rigid.fit_tree", {(end - 1) / 4, end},
                   FitNodes{roomy_, tables_.leaves.on(0), count, first_leaf, tables_.nodes.on(0)});
  }
  return absl::OkStatus();
}

absl::StatusOr<Tally> BroadPhase::FindPairs(const ColliderView& colliders) {
  // Far more than any pile has. It takes bodies that are born in one place.
  const int64_t most =
      Min<int64_t>(1'000'000 + 40 * int64_t{tables_.proxy_count}, INT32_MAX / kMaxPatches);
  const PairView old = pairs();
  while (true) {
    const int64_t zero[] = {0};
    found_.Assign(zero);
    const auto room = static_cast<int64_t>(Min(keys_.capacity(), values_.capacity()));
    device_.Launch(
        "rigid.find_pairs", {0, tables_.proxy_count},
        spindrift::FindPairs{tables_.ViewOn(0), tables_.TreeOn(0), roomy_, has_moved_, colliders,
                             old.keys, old.count, room, found_, keys_, values_});
    ASSIGN_OR_RETURN(const Tally found, device_.TakeTally());
    if (found.sum <= room) return found;
    if (found.sum > most) {
      return absl::OutOfRangeError(
          absl::StrFormat("%d rigid bodies make %d pairs that may touch, over the limit of %d; "
                          "start or emit them farther apart",
                          tables_.count, found.sum, most));
    }
    keys_.Reserve(found.sum);
    values_.Reserve(found.sum);
  }
}

void BroadPhase::Renew(const Tally& found, const ColliderView& colliders) {
  const auto count = static_cast<int32_t>(found.sum);
  const PairView old = pairs();
  List& list = lists_[current_ = 1 - current_];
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
