#include "server/surfacing/collider_walls.h"

#include <numbers>
#include <set>

#include "gpu/device/interrupt.h"
#include "gpu/geometry/remesh.h"
#include "proto/scene/collider_names.h"
#include "proto/scene/timeline.h"

namespace spindrift::server {
namespace {

// A curved primitive's facets lie within this many voxels of it, unless that would take more than
// kMaxQuarterSegments to each quarter turn.
constexpr double kFacetTolerance = 0.01;
constexpr double kMinQuarterSegments = 4, kMaxQuarterSegments = 64;
// No part of a surface is farther than this many radii from a particle, at the coarsest voxels.
constexpr double kSurfaceReach = 16;

// Returns the shape's triangles in its own space. A plane is clipped to a square around `region`.
std::vector<Triangle> LocalTriangles(const Shape& shape, double time, const Bounds& region,
                                     double voxel_size) {
  if (const Deformation* deformation = shape.deformation()) {
    // A deforming mesh has a key at every frame, so the nearest key is exact.
    const Deformation::Span span = deformation->SpanOf(time, time);
    return deformation->TrianglesAt(span.key + static_cast<int>(RoundToInt(span.from)));
  }
  if (shape.mesh() != nullptr) return shape.mesh()->triangles();
  const Pose pose = shape.PoseAt(time);
  if (shape.bounded()) {
    const double radius = shape.primitive().half.x * MaxScale(pose) / voxel_size;
    // A chord that spans an angle θ lies radius · θ² / 8 inside its arc.
    const double quarter = std::numbers::pi / 2 / Sqrt(8 * kFacetTolerance / radius) + 1;
    return Tessellate(shape.primitive(), 4 * static_cast<int>(Clamp(quarter, kMinQuarterSegments,
                                                                    kMaxQuarterSegments)));
  }
  const Vec3d centre = HalfSpace{}.Closest(pose.to_local(region.centre()));
  const double reach = Length(region.size()) / pose.min_scale;
  const Vec3d x = Axis(0) * reach, z = Axis(2) * reach;
  return {{centre - x - z, centre - x + z, centre + x + z},
          {centre - x - z, centre + x + z, centre + x - z}};
}

}  // namespace

absl::Status AddColliderWalls(const Take& take, int32_t frame,
                              const google::protobuf::RepeatedPtrField<std::string>& colliders,
                              SurfacingJob& job) {
  ASSIGN_OR_RETURN(const std::set<int> chosen, wire::FindColliders(take.scene(), colliders));
  if (job.positions.empty()) return absl::OkStatus();
  Bounds region;
  for (const Vec3f& position : job.positions) region.Include(Cast<double>(position));
  const Vec3d margin = Vec3d{1, 1, 1} * (kSurfaceReach * job.radius);
  region = {region.min - margin, region.max + margin};

  ASSIGN_OR_RETURN(const std::shared_ptr<const Model> model, take.ModelFor(frame));
  const double time = wire::TimeOfFrame(take.scene(), frame);
  for (const int index : chosen) {
    const Shape& shape = model->colliders[index].shape();
    const Affine to_world = shape.PoseAt(time).to_world;
    for (const Triangle& local : LocalTriangles(shape, time, region, job.voxel_size)) {
      PollInterrupt();
      const Triangle wall = {to_world(local.a), to_world(local.b), to_world(local.c)};
      const Vec3d low = Min(wall.a, Min(wall.b, wall.c)), high = Max(wall.a, Max(wall.b, wall.c));
      if (Largest(Max(low - region.max, region.min - high)) <= 0) job.walls.push_back(wall);
    }
  }
  return absl::OkStatus();
}

}  // namespace spindrift::server
