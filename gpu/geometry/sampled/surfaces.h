// Makes closed meshes from images and grids, so that they are swept, scaled, filled and drawn like
// any other mesh. A mesh with no faces means that the samples describe nothing.
#pragma once

#include <optional>

#include <absl/functional/function_ref.h>

#include "gpu/geometry/sampled/sample_array.h"
#include "gpu/geometry/shells.h"
#include "gpu/math/affine.h"

namespace spindrift {

// The centres of the first and last pixels lie on the box's sides. `detail` is the most points
// along a side.
IndexedMesh HeightFieldMesh(const SampleArray& heights, const Bounds& box, int detail);

struct DepthView {
  // The transform from the camera's space, which has x to the right and y up, and looks along -z.
  Affine to_world;
  // The tangent of half the vertical field of view.
  double tan_half_fov;
  // See DepthImage in scene.proto.
  double thickness, scale, far, edge;
  int detail;
};
IndexedMesh DepthImageMesh(const SampleArray& depths, const DepthView& view);

// Meshes the region where the samples are below `level`, cut off at the grid's sides. Returns
// nullopt if that takes more than `max_faces`.
std::optional<IndexedMesh> LevelSetMesh(const SampleArray& grid, const Vec3d& first, double cell,
                                        double level, size_t max_faces);

// The shape that a displacement map is applied to. It is convex and contains the origin.
struct ConvexBase {
  // The half extents of its bounding box.
  Vec3d half;
  // Returns the t at which t · ray meets the surface.
  absl::FunctionRef<double(const Vec3d& ray)> ray_exit;
};
IndexedMesh DisplacedMesh(const ConvexBase& base, const SampleArray& map, double height,
                          int detail);

}  // namespace spindrift
