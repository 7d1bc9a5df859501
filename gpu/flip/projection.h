// The pressure solve, which makes the grid's velocity free of divergence, and the volume
// correction, which shares its operator.
#pragma once

#include "gpu/flip/grid_solids.h"

namespace spindrift {

class Projection {
 public:
  using Solids = std::span<GridSolids* const>;

  // The arguments must outlive this.
  Projection(LiquidGrid& grid, ConjugateGradients& solver, std::span<Device* const> devices,
             int max_iterations)
      : grid_(grid),
        solver_(solver),
        multigrid_(grid.layout, devices),
        max_iterations_(max_iterations) {}

  // Call it after the grid's own LayOut.
  void LayOut();
  // Builds the operator, once the surface is known.
  absl::Status Assemble(Solids solids);
  // Solves for the pressure, and pushes the solids by it. It leaves the grid's velocity as it is.
  absl::Status SolvePressure(Solids solids);
  void ApplyPressure();
  // One multigrid cycle is enough for this, because what it leaves is corrected in later steps.
  absl::Status SolveCorrection();

  // Both are valid in the halo.
  const CellValues& pressure() const { return pressure_; }
  const CellValues& correction() const { return correction_; }
  // The total over all solves.
  int64_t iterations() const { return iterations_; }

 private:
  absl::StatusOr<bool> TrySolve(Solids solids, double max_growth);

  LiquidGrid& grid_;
  ConjugateGradients& solver_;
  Multigrid multigrid_;
  const int max_iterations_;
  CellValues right_side_, pressure_, correction_;
  bool is_screened_ = false;
  int64_t iterations_ = 0;
};

}  // namespace spindrift
