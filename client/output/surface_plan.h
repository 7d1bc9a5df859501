// What goes into a --surface file: the meshes that frames bring, and one that a server makes around
// particles.
#pragma once

#include <functional>
#include <optional>

#include "client/cache/format.h"
#include "client/rpc/client.h"

namespace spindrift::client {

// For Origin::AddSource, followed by the options' description.
inline constexpr const char* kSurfacingStep = "surfacing";

struct SurfaceOptions {
  // Empty for the defaults. Files of two that differ do not belong in one sequence.
  std::string Describe() const;

  // By name. By default, the liquids and all that has a mesh of its own.
  std::vector<std::string> objects;
  v1::SurfacingOptions surfacing;
};

// Runs the request, with the session filled in where it is for a frame.
using Mesher = std::function<absl::StatusOr<ParticleMesh>(v1::MeshParticlesRequest)>;

// With the channel `object`.
absl::StatusOr<Cloud> MeshOf(const ParticleMesh& mesh, int32_t object);

class SurfacePlan {
 public:
  static absl::StatusOr<SurfacePlan> Make(const v1::Scene& scene, const SurfaceOptions& options);

  // In the scene's order.
  std::vector<int32_t> objects() const;
  SurfacePlan Only(int32_t object) const;
  // The objects that are meshed together count as the first of them.
  Shot Narrow(Shot shot) const;
  absl::StatusOr<Cloud> MeshOf(const Frame& frame, const Mesher& mesher) const;

 private:
  // Those that have meshes of their own, and the others.
  std::vector<int32_t> solid_, loose_;
  v1::SurfacingOptions surfacing_;
};

}  // namespace spindrift::client
