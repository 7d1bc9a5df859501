// Two-way coupling between any liquid solver and what is too thin for it to resolve: small rigid
// bodies, strands and, under flip, grains. Each is one or more points, which get buoyancy from
// their true volume and drag from their true area, and make no contacts with the liquid.
//
// It needs only the liquid's particles and their cell index. A point samples the particles within a
// cell of it, and gives them its reaction with the same weights, which conserves momentum. All the
// sums are integers, so no result depends on the partitions.
#pragma once

#include <deque>

#include "gpu/collider/device_colliders.h"
#include "gpu/coupling/immersion_kernels.h"
#include "gpu/model/time_step.h"
#include "gpu/partition/partitioned_set.h"
#include "gpu/rigid/rigid_solver.h"

namespace spindrift {

class Immersion {
 public:
  using VerticesOf = absl::FunctionRef<In<Vertex>(Partition&)>;

  // `rigid` is null in a scene without rigid bodies. The arguments must outlive this object.
  Immersion(const Model& model, PartitionedSet& set, RigidSolver* rigid,
            std::span<Device* const> devices, const std::vector<DeviceColliders>& colliders);

  // Call it after the liquid's pressure solve, and before the substeps. The owned particles must
  // have ImmersionAttributes::start_velocity, and the velocities of strands and grains must include
  // the step's gravity. `vertices_of` is called only in a scene with immersed strands or grains.
  absl::Status Exchange(const TimeStep& step, VerticesOf vertices_of);

 private:
  struct OnDevice {
    Buffer<ImmersionMaterial> materials;
    Buffer<ImmersedShape> body_shapes;
  };

  // Lists the points of the small bodies again, if bodies have come or gone.
  void UpdateBodyPoints();
  absl::Status MeasureCrowding();
  absl::Status ImmerseSorted(const ImmersionSettings& settings, VerticesOf vertices_of);
  absl::Status ImmerseSmallBodies(const ImmersionSettings& settings);
  // Spreads the reactions of all the points over the partition's particles, or else their weights.
  void Spread(Partition& part, bool are_reactions);

  ImmersionLiquid LiquidOf(Partition& part, const Domain& slots);
  LiquidSampler SamplerOf(Partition& part, const Domain& slots);
  LiquidTotals TotalsOf(Partition& part);
  BodyPointView BodyPointsOn(int device);

  const Model& model_;
  const ImmersionAttributes& columns_;
  PartitionedSet& set_;
  RigidSolver* const rigid_;
  Device& device_;
  const std::vector<DeviceColliders>& colliders_;
  bool has_sorted_points_ = false;
  std::vector<ImmersedShape> body_shapes_;
  std::vector<OnDevice> on_devices_;
  // One for each of this rank's partitions. See LiquidTotals.
  std::deque<Buffer<int64_t>> totals_;

  // The shapes of the bodies that `points_` was made for.
  std::vector<int32_t> shape_numbers_;
  int32_t point_count_ = 0;
  Replicated<BodyPoint> points_;
  Replicated<int64_t> sums_;
  Buffer<ImmersionLaw> laws_;
  Replicated<Vec3f> reactions_;
};

}  // namespace spindrift
