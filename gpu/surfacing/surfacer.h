// Reconstructs a closed, manifold surface around particles. Each particle gets an anisotropic
// kernel (a blob), the blobs are summed on a sparse grid, and marching cubes extracts the
// isosurface. The same particles in the same order give the same bits on every device.
#pragma once

#include <vector>

#include <absl/functional/function_ref.h>

#include "gpu/device/device.h"

namespace spindrift {

struct SurfacingJob {
  // Both are in metres. Each particle stands for a cube whose edge is twice the radius.
  double radius, voxel_size;
  // The blobs' support radius is 1.7 particle diameters, plus 0.3 for each unit of this.
  double smoothing;
  std::vector<Vec3f> positions;
  // Each attribute has a value for every particle.
  std::vector<std::vector<Vec3f>> attributes;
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
