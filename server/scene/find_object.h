#pragma once

#include <algorithm>

#include <absl/status/statusor.h>

#include "proto/scene/scene_error.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::server {

// Its index. `path` is where the name is used.
inline absl::StatusOr<int32_t> FindObject(const v1::Scene& scene, const std::string& name,
                                          const wire::ScenePath& path) {
  const auto found = std::ranges::find(scene.objects(), name, &v1::Object::name);
  if (found != scene.objects().end()) return static_cast<int32_t>(found - scene.objects().begin());
  return path.Error("names \"" + name + "\", which is not among the objects");
}

}  // namespace spindrift::server
