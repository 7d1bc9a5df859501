// From a scene's references to assets, to their contents, checked. `path` is the reference's place.
#pragma once

#include "gpu/geometry/sampled/sample_array.h"
#include "gpu/geometry/shells.h"
#include "proto/scene/scene_error.h"
#include "server/storage/asset_store.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::server {

inline constexpr const char* kNoFiles = "needs \"asset\": the server opens no file itself";

// Without a check of its values.
absl::Status ParseAsset(const std::string& asset, const AssetStore& assets,
                        const wire::ScenePath& path, google::protobuf::Message& message);

class MeshAsset {
 public:
  static absl::StatusOr<MeshAsset> Load(const v1::MeshShape& shape, const AssetStore& assets,
                                        const wire::ScenePath& path);

  // The mesh's vertices in one of MeshShape.later_assets. Errors name the frame.
  absl::StatusOr<std::vector<Vec3d>> LoadLater(const std::string& asset, int32_t frame,
                                               const AssetStore& assets,
                                               const wire::ScenePath& path) const;

  IndexedMesh mesh;

 private:
  // The asset's number for each vertex, and how many it has.
  std::vector<int32_t> numbers_;
  int vertex_count_ = 0;
};

// Refuses a mesh that deforms.
absl::StatusOr<IndexedMesh> LoadStillMesh(const v1::MeshShape& shape, const AssetStore& assets,
                                          const wire::ScenePath& path);

// With two or three sizes. Values need not be finite.
absl::StatusOr<v1::FloatArray> LoadFloats(const v1::Samples& samples, const AssetStore& assets,
                                          const wire::ScenePath& path);

enum class SampleUse { kImage, kDepthImage, kGrid };
absl::StatusOr<SampleArray> LoadSamples(const v1::Samples& samples, SampleUse use,
                                        const AssetStore& assets, const wire::ScenePath& path);

// With its values in place, and a whole number of them for each particle.
absl::StatusOr<v1::ParticleList> LoadParticles(const v1::ParticleList& list,
                                               const AssetStore& assets,
                                               const wire::ScenePath& path);

}  // namespace spindrift::server
