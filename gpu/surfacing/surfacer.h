// Reconstructs a closed, manifold surface around particles. Each particle gets an anisotropic
// kernel (a blob), the blobs are summed on a sparse grid, and marching cubes extracts the
// isosurface, which is then faired and fitted to any walls. The same particles in the same order
// give the same bits on every device.
#pragma once

#include <vector>

#include <absl/functional/function_ref.h>

#include "gpu/device/device.h"
#include "gpu/geometry/triangle.h"

namespace spindrift {

struct SurfacingJob {
  // Both are in metres. Each particle stands for a cube whose edge is twice the radius.
  double radius, voxel_size;
  // From 0 to 4. It widens the blobs, and the reach of the fairing grows with its square root.
  double smoothing;
  std::vector<Vec3f> positions;
  // Each attribute has a value for every particle.
  std::vector<std::vector<Vec3f>> attributes;
  // Triangles that cut the surface. Liquid stays on the side of them where its particles are, and
  // is extended to meet them if it is within about a particle's diameter.
  std::vector<Triangle> walls;
  // How far behind the walls the surface ends, in metres.
  double overlap = 0;
};

struct ParticleSurface {
  std::vector<Vec3f> positions, normals;
  // The job's attributes, interpolated at the vertices.
  std::vector<std::vector<Vec3f>> attributes;
  // Three vertex indices for each triangle, anticlockwise as seen from outside.
  std::vector<int32_t> corners;
};

// `reserve_memory` is called with the total bytes needed, each time that the estimate grows. If it
// returns an error, so does this function.
absl::StatusOr<ParticleSurface> MakeSurface(
    Device& device, const SurfacingJob& job,
    absl::FunctionRef<absl::Status(int64_t)> reserve_memory);

}  // namespace spindrift
