#include "gpu/rigid/body_set.h"

#include <numeric>

namespace spindrift {
namespace {

Schema BodySchemaOf(const Model& model) {
  Schema schema = model.schema;
  model.fluid.RetireFrom(schema);
  if (model.solids) model.solids->RetireFrom(schema);
  if (model.flip) model.flip->RetireLiquidFrom(schema);
  return schema;
}

}  // namespace

BodySet::BodySet(const Model& model, const HostParticles& bodies,
                 std::shared_ptr<const RigidState> state, Device& device)
    : schema_(BodySchemaOf(model)), particles(device, schema_), state(std::move(state)) {
  std::vector<int64_t> order(bodies.count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t i) { return bodies.Get(model.core.id, i); });
  HostParticles sorted;
  sorted.Resize(schema_, bodies.count);
  for (const int column : schema_.StateColumns()) {
    for (int64_t i = 0; i < bodies.count; ++i)
      sorted.columns[column][i] = bodies.columns[column][order[i]];
  }
  particles.Upload(sorted, 0, static_cast<int32_t>(sorted.count));
}

bool BodySet::IsValid(const Model& model, const HostParticles& particles, const RigidState* state) {
  if (!model.rigid) return state == nullptr;
  const RigidModel& rigid = *model.rigid;
  for (int64_t i = 0; i < particles.count; ++i) {
    const int32_t object = particles.Get(model.core.object, i);
    if (!model.objects[object].is_rigid_body()) continue;
    const int64_t id = particles.Get(model.core.id, i);
    const int32_t shape = particles.Get(rigid.shape, i);
    const bool is_seed = id >= 0 && id < std::ssize(rigid.seeds);
    if (shape < 0 ||
        shape != (is_seed ? rigid.seeds[id].shape : rigid.objects[object].emitted_shape))
      return false;
  }
  const auto is_valid = [&](const SavedManifold& saved) {
    const Manifold& manifold = saved.manifold;
    return manifold.count >= 1 && manifold.count <= 4 &&
           manifold.collider < std::ssize(model.colliders) &&
           (saved.ids[1] < 0 ? manifold.collider >= 0 : saved.ids[0] < saved.ids[1]);
  };
  return state == nullptr || (state->joints.size() == rigid.joints.size() &&
                              std::ranges::all_of(state->manifolds, is_valid));
}

void BodySet::Wake() {
  if (!state) return;
  RigidState woken = *state;
  for (BodyState& body : woken.bodies) body.Wake();
  for (SavedManifold& saved : woken.manifolds) saved.manifold.flags &= ~Manifold::kReusable;
  state = std::make_shared<const RigidState>(std::move(woken));
}

}  // namespace spindrift
