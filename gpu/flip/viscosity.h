// Viscosity in the variational stress form (Batty and Bridson 2008). It is implicit, so it never
// shortens the step. It leaves a rigid spin alone, and a free surface bears no stress, which is
// what lets a thread of honey buckle.
#pragma once

#include "gpu/flip/liquid_grid.h"
#include "gpu/flip/viscosity_kernels.h"
#include "gpu/grid/conjugate_gradients.h"

namespace spindrift {

class Viscosity {
 public:
  // The arguments must outlive this.
  Viscosity(LiquidGrid& grid, ConjugateGradients& solver) : grid_(grid), solver_(solver) {}

  // The caller fills this with the velocity whose shear thins the liquid, if any liquid thins.
  FaceValues& sheared() { return sheared_; }
  // Diffuses the grid's velocity, and returns whether the solve converged.
  absl::StatusOr<bool> Apply(double seconds, bool thins, std::span<const NozzleMouth> mouths);

  // After Apply: the momentum that the stresses gave each face, and how much more they would give
  // it for each m/s by which it was slower.
  void MeasureWallForces();
  const FaceValues& wall_forces() const { return residual_; }
  const FaceValues& stiffness() const { return diagonal_; }

 private:
  struct Stresses {
    FaceValues normal, shear;

    StressesOut operator[](const GridPart& part) const { return {normal[part], shear[part]}; }
  };

  absl::Status Assemble(double seconds, bool thins, std::span<const NozzleMouth> mouths);
  // The velocity must be valid in the halo.
  void ComputeStressesOf(const GridPart& part, const FacesIn& velocity);

  LiquidGrid& grid_;
  ConjugateGradients& solver_;
  CellValues volume_;
  FaceValues mass_, blocked_, diagonal_, residual_, change_, sheared_;
  Stresses weights_, stresses_;
};

}  // namespace spindrift
