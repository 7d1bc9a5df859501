// The stages of a step that dfsph, pbf and wcsph share, and the choice among those solvers. Solids
// in the sorted set pass through these kernels too, but they are nobody's neighbours, and gain only
// gravity.
#pragma once

#include "gpu/collider/device_colliders.h"
#include "gpu/sph/dfsph.h"

namespace spindrift {

class SphSolver {
 public:
  // The limits that the sorted particles put on the next step.
  struct StepLimits {
    double max_speed;
    int32_t fastest_object;
    // A longer step would make the particles jitter, or exceed the limit on compression.
    double max_step;
  };

  // `colliders` has one entry for each device. All must outlive the solver.
  SphSolver(const Model& model, const DensityControl& control, PartitionedSet& set,
            std::span<Device* const> devices, const std::vector<DeviceColliders>& colliders);

  // The neighbour lists must be current, and the colliders placed at the same time as the
  // particles. `count` is how many of the set's particles are liquid. This also starts the next
  // MeasureStepLimits, so that one wait serves both.
  absl::Status MeasureDensity(int64_t count);
  // Drops and films count with their speed relative to their neighbours, unless `is_exact`. See
  // TallyStepLimits.
  absl::StatusOr<StepLimits> MeasureStepLimits(bool is_exact);
  absl::Status ApplyForces(double seconds);
  // Leaves the velocity that moves each particle in its trial velocity.
  absl::Status SolvePressure(double seconds);
  // Fails if the liquid is far over its limit on compression. Call it after MeasureDensity.
  absl::Status CheckNotCrushed();
  // The callers of its solves and updates must call MeasureDensity first, too.
  Dfsph& dfsph() { return dfsph_; }

  // The mean of max(0, density / rest density - 1), as last measured.
  double compression() const { return stats_.compression; }
  const DensityControl& control() const { return dfsph_.control(); }
  int64_t iterations() const { return dfsph_.iterations() + passes_; }

 private:
  void StartStepLimits(bool is_exact);
  absl::Status ApplyFlow(double seconds);
  absl::Status ApplyGravityAndViscosity(double seconds);

  const Model& model_;
  const CoreAttributes& core_;
  const FluidAttributes& fluid_;
  PartitionedSet& set_;
  const std::vector<DeviceColliders>& colliders_;
  SphViews views_;
  DensityStats stats_;
  Dfsph dfsph_;
  PendingTally density_, step_limits_;
  const bool runs_ahead_;
  int64_t passes_ = 0;
};

}  // namespace spindrift
