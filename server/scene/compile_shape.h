// From a scene's shapes and transforms, which have passed CheckRules, to the engine's.
#pragma once

#include "gpu/geometry/shape.h"
#include "proto/scene/scene_error.h"
#include "proto/scene/timeline.h"
#include "server/storage/asset_store.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::server {

// Of a key or a burst, which gives either a `time` or a `frame`.
template <class Timed>
double TimeOf(const v1::Scene& scene, const Timed& timed) {
  return timed.has_frame() ? wire::TimeOfFrame(scene, timed.frame()) : timed.time();
}

// `fallback` where the list is empty.
Vec3d ToVector(const google::protobuf::RepeatedField<double>& values, const Vec3d& fallback = {});

absl::StatusOr<IndexedMesh> LoadMesh(const v1::MeshShape& shape, const AssetStore& assets,
                                     const wire::ScenePath& path);

absl::StatusOr<Motion> CompileMotion(const v1::Scene& scene, const v1::Transform& transform,
                                     const wire::ScenePath& path);

// `owner` has the transform, and the shape under `key`.
absl::StatusOr<Shape> CompileShape(const v1::Scene& scene, const v1::Shape& shape,
                                   const v1::Transform& transform, const AssetStore& assets,
                                   const wire::ScenePath& owner, const char* key = "shape");

}  // namespace spindrift::server
