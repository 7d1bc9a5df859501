#include "gpu/rigid/layout.h"

#include "gpu/rigid/collider_patches.h"

namespace spindrift {

BodyLayout::BodyLayout(const RigidModel& model, std::vector<int64_t> ids_given,
                       std::span<const int32_t> shapes, const RigidState& saved,
                       const DeviceColliders& colliders)
    : ids(std::move(ids_given)) {
  for (int32_t i = 0; i < count(); ++i) {
    body_states.push_back({.id = ids[i]});
    first_proxies_.push_back(static_cast<int32_t>(proxies.size()));
    const BodyShape& shape = model.library.shapes[shapes[i]];
    for (int32_t piece = shape.first_piece; piece < shape.end_piece; ++piece)
      proxies.push_back({i, piece});
  }
  first_proxies_.push_back(static_cast<int32_t>(proxies.size()));
  for (const BodyState& body : saved.bodies) {
    if (const int32_t found = Find(body.id); found >= 0) body_states[found] = body;
  }
  for (const SavedManifold& manifold : saved.manifolds) AddManifold(manifold, colliders);
  // An edit may have put the colliders in another order.
  std::ranges::stable_sort(keyed_manifolds_, {}, [](const auto& pair) { return pair.first; });
  for (const auto& [key, manifold] : std::exchange(keyed_manifolds_, {})) {
    if (pair_keys.empty() || pair_keys.back() != key) {
      pair_keys.push_back(key);
      pair_sizes.push_back(0);
    }
    ++pair_sizes.back();
    manifolds.push_back(*manifold);
  }
  for (size_t i = 0; i < model.joints.size(); ++i)
    AddJoint(model.joints[i], saved.joints.empty() ? JointState{} : saved.joints[i]);
  for (const auto& [a, b] : model.exclusions) Exclude(Find(a), Find(b));
  std::ranges::sort(excluded);
}

int32_t BodyLayout::Find(int64_t id) const {
  const auto found = std::ranges::lower_bound(ids, id);
  return found != ids.end() && *found == id ? static_cast<int32_t>(found - ids.begin()) : kAbsent;
}

int32_t BodyLayout::ProxyOf(int32_t body, int32_t piece) const {
  const int64_t proxy = int64_t{piece} + first_proxies_[body] - proxies[first_proxies_[body]].piece;
  return proxy >= first_proxies_[body] && proxy < first_proxies_[body + 1]
             ? static_cast<int32_t>(proxy)
             : kAbsent;
}

void BodyLayout::AddManifold(const SavedManifold& saved, const DeviceColliders& colliders) {
  const bool has_collider = saved.ids[1] < 0;
  const int32_t a = Find(saved.ids[0]);
  const int32_t b = has_collider ? a : Find(saved.ids[1]);
  if (a < 0 || b < 0) {
    if (Max(a, b) >= 0) body_states[Max(a, b)].Wake();
    return;
  }
  const int32_t first = ProxyOf(a, saved.pieces[0]);
  const int32_t second =
      has_collider ? colliders.ViewIndexOf(saved.manifold.collider) : ProxyOf(b, saved.pieces[1]);
  if (first >= 0 && second >= 0)
    keyed_manifolds_.emplace_back(
        PairKey::Of(first, second | (has_collider ? PairKey::kCollider : 0)).bits, &saved.manifold);
}

void BodyLayout::AddJoint(const Joint& joint, JointState state) {
  const int32_t a = Find(joint.ids[0]);
  const int32_t b = joint.ids[1] < 0 ? count() : Find(joint.ids[1]);
  if (state.is_broken == 0 && Min(a, b) < 0) {
    state = {.is_broken = 1};
    if (Max(a, b) >= 0 && Max(a, b) < count()) body_states[Max(a, b)].Wake();
  }
  joint_edges.push_back(
      {a, b, static_cast<int32_t>(joint_edges.size()), state.is_broken == 0 ? 1U : 0});
  joint_states.push_back(state);
  if (state.is_broken == 0 && !joint.collides) Exclude(a, b);
}

void BodyLayout::Exclude(int32_t a, int32_t b) {
  if (Min(a, b) >= 0) excluded.push_back(PairKey::Of(Min(a, b), Max(a, b)).bits);
}

}  // namespace spindrift
