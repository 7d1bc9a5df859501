// Closed meshes made from samples. As meshes, they are swept, scaled, filled and drawn like any
// other. One with no faces means that the samples describe nothing.
#pragma once

#include <optional>

#include <absl/functional/function_ref.h>

#include "gpu/geometry/sampled/sample_array.h"
#include "gpu/geometry/shells.h"
#include "gpu/math/affine.h"

namespace spindrift {

// The first and last pixels' centres are at the box's sides. `detail` limits the points on a side.
IndexedMesh HeightFieldMesh(const SampleArray& heights, const Bounds& box, int detail);

struct DepthView {
  // From the camera's space, which has x to the right and y up and looks along -z.
  Affine to_world;
  // The tangent of half the vertical field of view.
  double slope;
  // See DepthImage in scene.proto.
  double thickness, scale, far, edge;
  int detail;
};
IndexedMesh DepthImageMesh(const SampleArray& depths, const DepthView& view);

// Where the samples are under `level`, cut off at the grid's sides. Nothing if that takes more than
// `max_faces`.
std::optional<IndexedMesh> LevelSetMesh(const SampleArray& grid, const Vec3d& first, double cell,
                                        double level, size_t max_faces);

// A convex solid around the origin.
struct ConvexBase {
  // Half the size of its box.
  Vec3d half;
  // How many times `ray` it is from the origin to the surface.
  absl::FunctionRef<double(const Vec3d& ray)> reach;
};
IndexedMesh DisplacedMesh(const ConvexBase& base, const SampleArray& map, double height,
                          int detail);

}  // namespace spindrift
