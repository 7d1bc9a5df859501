// The convergence state of a pressure solve, and the coefficients of its next iteration. Either the
// host or the device may update it, with the same result.
#pragma once

#include "gpu/device/kernel.h"
#include "gpu/model/tuning/sph.h"

namespace spindrift {

struct PressureGoal {
  // The mean error at which the solve stops.
  double tolerance;
  // Whether to keep iterating, for as long as that helps, until all the remaining compression is
  // within the tolerance too.
  bool bounds_compression;
  int32_t max_iterations;
  // How many of the particles are liquid.
  int64_t count;
};

// The gains and momenta follow Chebyshev's polynomials of the fourth kind, which are close to
// optimal at whichever iteration the solve stops.
struct PressureProgress {
  // The stored pressure is multiplied by this. Only a warm start sets it below 1.
  float pressure_scale = 1;
  // An upper bound on the eigenvalues of the Jacobi-scaled system, which the polynomials need.
  float eigenvalue_bound = kInitialEigenvalueBound;
  float gain = 4 / (3 * kInitialEigenvalueBound);
  float momentum = 0;
  int32_t iterations = 0;
  int32_t since_restart = 0;
  int32_t is_done = 0;
  double min_error = kFar;
  // The mean compression that the trial velocities are predicted to leave.
  double compression = 0;

  // Takes RelaxPressure's tally, tests for convergence, and sets up the next iteration.
  SD_INLINE void Update(const Tally& tally, const PressureGoal& goal) {
    if (is_done != 0) return;
    const double error = MeanFraction(tally.sum, goal.count);
    compression = MeanFraction(tally.second_sum, goal.count);
    const bool more_helps = goal.bounds_compression && compression > goal.tolerance;
    ++iterations;
    if (error <= goal.tolerance * (more_helps ? kCompressionToleranceFactor : 1) ||
        iterations >= goal.max_iterations)
      is_done = 1;
    ++since_restart;
    if (error > kDivergingErrorRatio * min_error && eigenvalue_bound < kMaxEigenvalueBound) {
      // The error is growing, so some clump of particles has an eigenvalue above the bound.
      eigenvalue_bound *= kEigenvalueBoundGrowth;
      since_restart = 0;
      min_error = kFar;
    } else {
      min_error = Min(min_error, error);
    }
    pressure_scale = 1;
    const auto k = static_cast<float>(since_restart);
    gain = (8 * k + 4) / ((2 * k + 3) * eigenvalue_bound);
    momentum = Max(2 * k - 1, 0.0F) / (2 * k + 3);
  }
};

// Resets a solve's progress. If the solve is queued behind one that has not converged, it is marked
// as done from the start, and so changes nothing.
struct BeginPressureSolve {
  // The progress of the solve that this one is queued behind, or null.
  In<PressureProgress> earlier;
  float warm_start_fraction;
  Out<PressureProgress> progress;

  SD_INLINE void operator()(int32_t /*i*/) const {
    PressureProgress first;
    first.pressure_scale = warm_start_fraction;
    first.is_done = earlier.data != nullptr && earlier[0].is_done == 0 ? 1 : 0;
    progress.Set(0, first);
  }
};

// Every device has the tallies of all the devices, so they all reach the same decision.
struct CheckConvergence {
  In<Tally> tallies;
  int32_t count;
  PressureGoal goal;
  Out<PressureProgress> progress;

  SD_INLINE void operator()(int32_t /*i*/) const {
    Tally total;
    for (int32_t n = 0; n < count; ++n) total.Add(tallies[n]);
    PressureProgress next = progress[0];
    next.Update(total, goal);
    progress.Set(0, next);
  }
};

}  // namespace spindrift
