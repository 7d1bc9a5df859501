#include "server/scene/scene_index.h"

namespace spindrift::server {

SceneIndex::SceneIndex(const v1::Scene& scene)
    : scene_(scene), quads_need_rims_(!scene.edits().empty()) {
  for (int32_t i = 0; i < scene.objects_size(); ++i) {
    const v1::Object& object = scene.objects(i);
    objects_.emplace(object.name(), i);
    has_filled_shape_ |= object.has_shape() && (object.has_fluid() || object.has_grains());
    quads_need_rims_ |= !object.has_quads() && !object.has_particles();
  }
  for (int32_t i = 0; i < scene.colliders_size(); ++i) {
    const v1::Collider& collider = scene.colliders(i);
    if (collider.has_name()) colliders_.emplace(collider.name(), i);
    quads_need_rims_ |=
        !collider.shape().has_plane() && !(collider.container() && collider.shape().has_box());
  }
  for (const v1::Emitter& emitter : scene.emitters()) {
    fed_.insert(emitter.into());
    if (emitter.has_nozzle()) fed_by_nozzle_.insert(emitter.into());
  }
}

std::optional<int32_t> SceneIndex::ObjectNamed(std::string_view name) const {
  const auto found = objects_.find(name);
  return found == objects_.end() ? std::nullopt : std::optional(found->second);
}

absl::StatusOr<int32_t> SceneIndex::FindObject(const std::string& name,
                                               const wire::ScenePath& path) const {
  if (const std::optional<int32_t> object = ObjectNamed(name)) return *object;
  return path.Error("names \"" + name + "\", which is not among the objects");
}

absl::Status SceneIndex::ListNamed(const std::string& name, const wire::ScenePath& path,
                                   std::vector<int32_t>& listed) const {
  const size_t before = listed.size();
  if (const std::optional<int32_t> object = ObjectNamed(name)) listed.push_back(*object);
  if (colliders_.contains(name)) listed.push_back(~colliders_.at(name));
  return listed.size() > before
             ? absl::OkStatus()
             : path.Error("names \"" + name + "\", which is no object and no collider");
}

absl::Status SceneIndex::CheckNoNozzle(const v1::Object& object,
                                       const wire::ScenePath& path) const {
  if (!fed_by_nozzle_.contains(object.name())) return absl::OkStatus();
  return path.Error(
      "cannot be fed by a nozzle, which would make one for each particle of its flow; use a point "
      "with a rate");
}

}  // namespace spindrift::server
