// The closed, manifold surface around particles: blobs, their sum on a sparse grid, and marching
// cubes. The same particles in the same order give the same bits on every device.
#pragma once

#include <vector>

#include <absl/functional/function_ref.h>

#include "gpu/device/device.h"

namespace spindrift {

struct SurfacingJob {
  // In metres. Each particle stands for a cube of twice the radius.
  double radius, voxel_size;
  // The blobs reach 1.7 diameters, and 0.3 more for each unit of this.
  double smoothing;
  std::vector<Vec3f> positions;
  // Each has a value for every particle.
  std::vector<std::vector<Vec3f>> attributes;
};

struct ParticleSurface {
  std::vector<Vec3f> positions, normals;
  // The job's, at the vertices.
  std::vector<std::vector<Vec3f>> attributes;
  // Three for each triangle, anticlockwise from outside.
  std::vector<int32_t> corners;
};

// `make_room` is asked for the bytes in all, each time that more is known of them.
absl::StatusOr<ParticleSurface> MakeSurface(Device& device, const SurfacingJob& job,
                                            absl::FunctionRef<absl::Status(int64_t)> make_room);

}  // namespace spindrift
