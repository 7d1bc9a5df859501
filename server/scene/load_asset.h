// Loads and checks the assets that a scene refers to. `path` locates the reference in the scene,
// for errors.
#pragma once

#include "gpu/geometry/sampled/sample_array.h"
#include "gpu/geometry/shells.h"
#include "proto/scene/scene_error.h"
#include "server/storage/asset_store.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::server {

inline constexpr const char* kNoFiles = "needs \"asset\": the server opens no file itself";

// It does not check the message's values.
absl::Status ParseAsset(const std::string& asset, const AssetStore& assets,
                        const wire::ScenePath& path, google::protobuf::Message& message);

class MeshAsset {
 public:
  static absl::StatusOr<MeshAsset> Load(const v1::MeshShape& shape, const AssetStore& assets,
                                        const wire::ScenePath& path);

  // Returns the mesh's vertices in one of MeshShape.later_assets. Errors name the frame.
  absl::StatusOr<std::vector<Vec3d>> LoadLater(const std::string& asset, int32_t frame,
                                               const AssetStore& assets,
                                               const wire::ScenePath& path) const;

  IndexedMesh mesh;

 private:
  // The asset's index for each vertex of `mesh`, and the asset's number of vertices.
  std::vector<int32_t> numbers_;
  int vertex_count_ = 0;
};

// Refuses a mesh that deforms.
absl::StatusOr<IndexedMesh> LoadStillMesh(const v1::MeshShape& shape, const AssetStore& assets,
                                          const wire::ScenePath& path);

// The result has two or three dimensions. Its values need not be finite.
absl::StatusOr<v1::FloatArray> LoadFloats(const v1::Samples& samples, const AssetStore& assets,
                                          const wire::ScenePath& path);

enum class SampleUse { kImage, kDepthImage, kGrid };
absl::StatusOr<SampleArray> LoadSamples(const v1::Samples& samples, SampleUse use,
                                        const AssetStore& assets, const wire::ScenePath& path);

// The result has its values inline, with the same number of each attribute for every particle.
absl::StatusOr<v1::ParticleList> LoadParticles(const v1::ParticleList& list,
                                               const AssetStore& assets,
                                               const wire::ScenePath& path);

}  // namespace spindrift::server
