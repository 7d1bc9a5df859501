// The stages of a step that dfsph, pbf and wcsph share, and the choice among them. Solids in the
// sorted set pass through these kernels unseen, and only gain gravity.
#pragma once

#include "gpu/collider/device_colliders.h"
#include "gpu/sph/dfsph.h"

namespace spindrift {

class SphSolver {
 public:
  // What the sorted particles allow of the next step.
  struct Pace {
    double top_speed;
    int32_t fastest_object;
    // Longer steps would shake the particles or miss the density limit.
    double longest_step;
  };

  // `colliders` has one entry for each device. All must outlive the solver.
  SphSolver(const Model& model, const DensityControl& control, PartitionedSet& set,
            std::span<Device* const> devices, const std::vector<DeviceColliders>& colliders);

  // It needs the neighbour lists, and colliders placed at that moment. `count` is how many of the
  // set's particles are liquid. It also starts the next MeasurePace, so that one wait serves both.
  absl::Status MeasureDensity(int64_t count);
  // Drops and films count by their speed past their neighbours, unless `is_exact`. See TallyPace.
  absl::StatusOr<Pace> MeasurePace(bool is_exact);
  absl::Status ApplyForces(double seconds);
  // Leaves the velocities that move the particles in the trial velocities.
  absl::Status SolvePressure(double seconds);
  // Each follows a MeasureDensity.
  absl::Status CheckNotCrushed();
  Dfsph& dfsph() { return dfsph_; }

  // The mean of max(0, density / rest density - 1), as last measured.
  double compression() const { return crowding_.compression; }
  const DensityControl& control() const { return dfsph_.control(); }
  int64_t iterations() const { return dfsph_.iterations() + passes_; }

 private:
  void StartPace(bool is_exact);
  absl::Status ApplyFlow(double seconds);
  absl::Status RelieveLattice(double seconds);
  absl::Status ApplyGravityAndViscosity(double seconds);

  const Model& model_;
  const CoreAttributes& core_;
  const FluidAttributes& fluid_;
  PartitionedSet& set_;
  const std::vector<DeviceColliders>& colliders_;
  SphViews views_;
  Crowding crowding_;
  Dfsph dfsph_;
  PendingTally density_, pace_;
  const bool runs_ahead_;
  int64_t passes_ = 0;
};

}  // namespace spindrift
