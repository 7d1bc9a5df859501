#include "gpu/rigid/posing.h"

namespace spindrift {

void PosedRagdoll::AppendSkin(ObjectSurface& surface) const {
  const Skeleton& skeleton = *ragdoll->skeleton;
  const auto first = static_cast<int32_t>(surface.vertices.size());
  for (size_t i = 0; i < skeleton.skin_weights.size(); ++i) {
    const auto& [bones, weights] = skeleton.skin_weights[i];
    // The sum is relative to the first bone's result, so that the error from rounded weights does
    // not grow with the distance from the world's origin.
    const Vec3d origin = skinning_matrices[bones[0]](skeleton.skin.vertices[i]);
    Vec3d position = origin;
    for (int n = 1; n < 4; ++n)
      position += (skinning_matrices[bones[n]](skeleton.skin.vertices[i]) - origin) * weights[n];
    surface.vertices.push_back(Cast<float>(position));
  }
  for (const auto& [a, b, c] : skeleton.skin.faces)
    surface.faces.push_back({first + a, first + b, first + c, -1});
}

std::vector<PosedRagdoll> PoseRagdolls(const Model& model, const HostParticles& particles,
                                       double time) {
  if (!model.rigid || model.rigid->ragdolls.empty()) return {};
  std::vector<Placement> placements(model.rigid->seeds.size());
  std::vector<bool> is_alive(placements.size());
  for (int64_t i = 0; i < particles.count; ++i) {
    const int64_t id = particles.Get(model.core.id, i);
    if (id < 0 || id >= std::ssize(placements)) continue;
    placements[id] = model.PlacementOf(particles, i);
    is_alive[id] = true;
  }
  std::vector<PosedRagdoll> posed;
  for (const Ragdoll& ragdoll : model.rigid->ragdolls) {
    if (!is_alive[ragdoll.first_id]) continue;
    posed.push_back(
        {&ragdoll,
         ragdoll.SkinningMatrices(
             std::span(placements).subspan(ragdoll.first_id, ragdoll.skeleton->parts.size()),
             time)});
  }
  return posed;
}

}  // namespace spindrift
