// Decides what goes into a --surface file: the meshes that come with each frame, and one that the
// server builds around particles.
#pragma once

#include <functional>
#include <optional>

#include "client/cache/format.h"
#include "client/rpc/client.h"

namespace spindrift::client {

// The step that is given to Origin::AddSource, with the options' description after it.
inline constexpr const char* kSurfacingStep = "surfacing";

struct SurfaceOptions {
  // Returns an empty string for the defaults. Files whose descriptions differ do not belong in one
  // sequence.
  std::string Describe() const;

  // The objects' names. The default is the liquids and every object that has a mesh of its own.
  std::vector<std::string> objects;
  v1::SurfacingOptions surfacing;
};

// Runs the request. If the request is for a frame, the mesher fills in the session.
using Mesher = std::function<absl::StatusOr<ParticleMesh>(v1::MeshParticlesRequest)>;

// The result has a column `object`, with that value for every vertex.
absl::StatusOr<PointCloud> MeshOf(const ParticleMesh& mesh, int32_t object);

class SurfacePlan {
 public:
  static absl::StatusOr<SurfacePlan> Make(const v1::Scene& scene, const SurfaceOptions& options);

  // Returns the objects' indices, in the scene's order.
  std::vector<int32_t> objects() const;
  SurfacePlan Only(int32_t object) const;
  // Keeps only this plan's objects. Those that are meshed together count as the first of them.
  Shot Narrow(Shot shot) const;
  absl::StatusOr<PointCloud> MeshOf(const Frame& frame, const Mesher& mesher) const;

 private:
  // The objects that have meshes of their own, and those whose particles the server surfaces.
  std::vector<int32_t> with_own_mesh_, to_surface_;
  v1::SurfacingOptions surfacing_;
};

}  // namespace spindrift::client
