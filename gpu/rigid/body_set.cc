#include "gpu/rigid/body_set.h"

#include <numeric>

namespace spindrift {
namespace {

Schema BodySchemaOf(const Model& model) {
  Schema schema = model.schema;
  model.fluid.RetireFrom(schema);
  if (model.solids) model.solids->RetireFrom(schema);
  return schema;
}

}  // namespace

BodySet::BodySet(const Model& model, const HostParticles& bodies,
                 std::shared_ptr<const RigidState> memory, Device& device)
    : schema_(BodySchemaOf(model)), particles(device, schema_), memory(std::move(memory)) {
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

bool BodySet::AreSound(const Model& model, const HostParticles& particles,
                       const RigidState* memory) {
  if (!model.rigid) return memory == nullptr;
  const RigidModel& rigid = *model.rigid;
  for (int64_t i = 0; i < particles.count; ++i) {
    const int32_t object = particles.Get(model.core.object, i);
    if (!model.objects[object].is_rigid_body()) continue;
    const int64_t id = particles.Get(model.core.id, i);
    const int32_t form = particles.Get(rigid.form, i);
    const bool is_seed = id >= 0 && id < std::ssize(rigid.seeds);
    if (form < 0 || form != (is_seed ? rigid.seeds[id].form : rigid.objects[object].emitted_shape))
      return false;
  }
  const auto is_valid = [&](const SavedManifold& saved) {
    const Manifold& manifold = saved.manifold;
    return manifold.count >= 1 && manifold.count <= 4 &&
           manifold.collider < std::ssize(model.colliders) &&
           (saved.ids[1] < 0 ? manifold.collider >= 0 : saved.ids[0] < saved.ids[1]);
  };
  return memory == nullptr || (memory->joints.size() == rigid.joints.size() &&
                               std::ranges::all_of(memory->manifolds, is_valid));
}

void BodySet::Wake() {
  if (!memory) return;
  RigidState woken = *memory;
  for (BodyState& body : woken.bodies) body.Wake();
  for (SavedManifold& saved : woken.manifolds) saved.manifold.flags &= ~Manifold::kReusable;
  memory = std::make_shared<const RigidState>(std::move(woken));
}

}  // namespace spindrift
