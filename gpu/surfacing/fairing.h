// Removes the bumps that single particles leave in a closed mesh.
//
// The normals are diffused over the surface, and the vertices then move along them until the
// triangles fit (after Tasdizen, Whitaker, Burchard and Osher 2002). Planes, spheres and cylinders
// are left as they are, and what one vertex gains its neighbours lose, so the volume is kept. The
// diffusion is anisotropic: it runs along an edge, a rim or a stream, but not across it.
#pragma once

#include "gpu/device/buffer.h"
#include "gpu/surfacing/fairing_kernels.h"

namespace spindrift::surfacing {

// A closed, manifold mesh on a device, in metres.
struct DeviceSurface {
  explicit DeviceSurface(Device& device) : positions(device), normals(device), corners(device) {}

  int32_t vertex_count = 0, corner_count = 0;
  Buffer<Vec3f> positions, normals;
  Buffer<int32_t> corners;
};

class Fairing {
 public:
  // The bytes that this class is estimated to take for each vertex.
  static constexpr int64_t kVertexBytes = 280;

  // The mesh must not be empty. Its edges are about `voxel_size` metres long.
  Fairing(Device& device, DeviceSurface& mesh, double voxel_size);

  // `diameter` is a particle's, in voxels. `smoothing` is as in SurfacingJob.
  void Smooth(double diameter, double smoothing);
  // Sets the mesh's normals from its triangles.
  void UpdateNormals();

 private:
  void Relax();
  // One round of smoothing, whose blurs are `strength` times their usual width.
  void Fair(double diameter, double strength);
  // Returns the diffusion tensor at each vertex.
  Buffer<Symmetric<float>> FindFeatures(double diameter);
  // Diffuses `values` as far as a Gaussian with this standard deviation, in voxels, would.
  template <class T>
  void Blur(const char* label, double deviation, int cycles, Buffer<T>& values, In<T> sources = {});

  Domain vertices() const { return {0, mesh_.vertex_count}; }
  Rings rings() const { return {starts_, wedges_}; }
  VertexPositions positions() const {
    return {mesh_.positions, static_cast<float>(1 / voxel_size_)};
  }

  Device& device_;
  DeviceSurface& mesh_;
  const double voxel_size_;
  Buffer<int32_t> starts_{device_};
  Buffer<Wedge> wedges_{device_};
  // The result of WeighEdges.
  Buffer<float> rates_{device_};
};

}  // namespace spindrift::surfacing
