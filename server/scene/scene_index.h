// Lookups that compiling one part of a scene needs about the rest. They are built once, so that
// compile time is not quadratic in the number of objects.
#pragma once

#include <map>
#include <optional>
#include <set>

#include <absl/status/statusor.h>

#include "proto/scene/scene_error.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::server {

class SceneIndex {
 public:
  // `scene` must outlive the index.
  explicit SceneIndex(const v1::Scene& scene);

  const v1::Scene& scene() const { return scene_; }
  std::optional<int32_t> ObjectNamed(std::string_view name) const;
  // `path` is where the name is used.
  absl::StatusOr<int32_t> FindObject(const std::string& name, const wire::ScenePath& path) const;
  // Appends the index of the object of that name, and the bitwise complement of the index of the
  // collider of that name.
  absl::Status ListNamed(const std::string& name, const wire::ScenePath& path,
                         std::vector<int32_t>& listed) const;

  bool IsFed(const v1::Object& object) const { return fed_.contains(object.name()); }
  // Refuses a nozzle for an object whose every birth is a whole copy. `path` locates the object.
  absl::Status CheckNoNozzle(const v1::Object& object, const wire::ScenePath& path) const;
  // Whether any shape is filled with a liquid or with grains.
  bool has_filled_shape() const { return has_filled_shape_; }
  // Quads collide with each other, with planes and with the insides of boxes by their corners
  // alone. Anything else needs their rims.
  bool quads_need_rims() const { return quads_need_rims_; }

 private:
  const v1::Scene& scene_;
  std::map<std::string_view, int32_t> objects_, colliders_;
  std::set<std::string_view> fed_, fed_by_nozzle_;
  bool has_filled_shape_ = false, quads_need_rims_;
};

}  // namespace spindrift::server
