// The grid solver for liquids. Particles carry the liquid from step to step. In each step they give
// their velocity to a sparse staggered grid, which solves the pressure and the viscosity, and they
// take back the change.
#pragma once

#include "gpu/flip/forces.h"
#include "gpu/flip/projection.h"

namespace spindrift {

class FlipSolver {
 public:
  // `colliders` has one entry for each device. All must outlive the solver.
  FlipSolver(const Model& model, PartitionedSet& set, std::span<Device* const> devices,
             const std::vector<DeviceColliders>& colliders);

  LiquidGrid& grid() { return grid_; }
  // The solids must outlive the solver's use.
  void AddSolids(GridSolids& solids) { all_solids_.push_back(&solids); }

  // Call it after each sort.
  absl::Status LayOut();
  const Survey& survey() const { return grid_.survey; }
  const LiquidMotion& motion() const { return grid_.survey.motion(); }

  // The stages of a step follow, in order. The first comes before the fields are applied.
  void SaveStartVelocities();
  absl::Status ApplyGravity(double seconds);
  // Leaves the velocity that moves each particle in its trial velocity. The colliders must be
  // placed over the step.
  absl::Status Solve(const TimeStep& step);

  // For whitewater, which must not take the liquid along a wall for a crest.
  void MeasureWallFractions();
  // Sets the particles' densities and compression(). The colliders must be placed at the same time.
  absl::Status MeasureDensity();
  // By how much the liquid under the surface is denser than at rest, as a fraction, or zero.
  double compression() const { return compression_; }
  int64_t iterations() const { return projection_.iterations(); }

 private:
  // What the liquids of one layer need.
  struct Layer {
    // The greatest kinematic viscosity, in m²/s, and the object that has it.
    double viscosity = 0;
    int32_t thickest = 0;
    bool thins = false, has_tension = false, has_vorticity = false;
    // Over the densest of the scene.
    double lightest = 1, densest = 0;
  };

  absl::Status MeasureLayer(int32_t number, const TimeStep* step);
  absl::Status SolveLayer(int32_t number, const TimeStep& step);
  absl::Status ApplyForces(const Layer& layer, double seconds);
  absl::Status ApplyViscosity(const Layer& layer, const TimeStep& step);
  bool IsViscous(const Layer& layer, double seconds) const;
  void Sample(const FaceValues& start, double seconds, bool is_viscous, bool sums_momentum);
  absl::Status CorrectMomentum();
  void TraceSpray(double seconds);
  void HoldThickLiquid(double seconds);
  VectorOut AccelerationOf(Partition& part) const;

  const Model& model_;
  PartitionedSet& set_;
  std::span<Device* const> devices_;
  std::vector<Layer> layers_;
  LiquidGrid grid_;
  ConjugateGradients solver_;
  Projection projection_;
  Viscosity viscosity_;
  GridForces forces_;
  // `solids_` are those that are not empty in this step.
  std::vector<GridSolids*> all_solids_, solids_;
  // The velocity that the particles gave the grid, in a step that changes it before the pressure.
  FaceValues start_velocity_;
  std::vector<NozzleMouth> mouths_;
  Replicated<int64_t> momentum_;
  // For each part, and for each device.
  std::vector<Buffer<float>> change_sizes_;
  std::vector<Buffer<BlockSummary>> summaries_;
  const bool colliders_are_uniform_;
  bool has_cloth_ = false;
  double compression_ = 0;
};

}  // namespace spindrift
