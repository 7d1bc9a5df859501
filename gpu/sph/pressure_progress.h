// How far a pressure solve has got, and how its next iteration goes. The host or the device may
// keep it, with the same result.
#pragma once

#include "gpu/device/kernel.h"

namespace spindrift {

struct PressureGoal {
  // On the mean error.
  double tolerance;
  // Whether to go on, for as long as that helps, until all the compression left is within it too.
  bool bounds_compression;
  int32_t max_iterations;
  // How many of the particles are liquid.
  int64_t count;
};

// The gains and momenta follow Chebyshev's polynomials of the fourth kind, which are
// near the best at whichever iteration the solve stops.
struct PressureProgress {
  // They need a bound on the eigenvalues of the Jacobi-scaled system. The largest is about 2 on the
  // lattice, and seldom over this anywhere.
  static constexpr float kFirstBound = 2.5F;
  static constexpr float kLastBound = 25;

  // The share of the stored pressure that counts.
  float used = 1;
  float bound = kFirstBound;
  float gain = 4 / (3 * kFirstBound);
  float momentum = 0;
  int32_t iterations = 0;
  int32_t since_restart = 0;
  int32_t is_done = 0;
  double min_error = kFar;
  // The mean compression that the trial velocities are foreseen to leave.
  double compression = 0;

  // Takes RelaxPressure's tally.
  SD_INLINE void Judge(const Tally& tally, const PressureGoal& goal) {
    if (is_done != 0) return;
    const double error = MeanFraction(tally.sum, goal.count);
    compression = MeanFraction(tally.second_sum, goal.count);
    const bool more_helps = goal.bounds_compression && compression > goal.tolerance;
    ++iterations;
    if (error <= goal.tolerance * (more_helps ? 0.5 : 1) || iterations >= goal.max_iterations)
      is_done = 1;
    ++since_restart;
    if (error > 1.5 * min_error && bound < kLastBound) {
      // Some knot of particles has a larger eigenvalue than that.
      bound *= 1.4F;
      since_restart = 0;
      min_error = kFar;
    } else {
      min_error = Min(min_error, error);
    }
    used = 1;
    const auto k = static_cast<float>(since_restart);
    gain = (8 * k + 4) / ((2 * k + 3) * bound);
    momentum = Max(2 * k - 1, 0.0F) / (2 * k + 3);
  }
};

// A solve that follows one which has not ended is over from the start, and so changes nothing.
struct OpenPressure {
  // Null where it follows none.
  In<PressureProgress> earlier;
  float warm_start_fraction;
  Out<PressureProgress> progress;

  SD_INLINE void operator()(int32_t /*i*/) const {
    PressureProgress first;
    first.used = warm_start_fraction;
    first.is_done = earlier.data != nullptr && earlier[0].is_done == 0 ? 1 : 0;
    progress.Set(0, first);
  }
};

// Every device has all the devices' tallies, and so comes to the same verdict.
struct JudgePressure {
  In<Tally> tallies;
  int32_t count;
  PressureGoal goal;
  Out<PressureProgress> progress;

  SD_INLINE void operator()(int32_t /*i*/) const {
    Tally total;
    for (int32_t n = 0; n < count; ++n) total.Add(tallies[n]);
    PressureProgress next = progress[0];
    next.Judge(total, goal);
    progress.Set(0, next);
  }
};

}  // namespace spindrift
