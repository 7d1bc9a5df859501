// A feedback controller that keeps the measured compression, and not just the solver's prediction
// of it, under the scene's limit.
//
// The density solve is linear, so after the particles move they are a little more compressed than
// it predicted, by an amount that grows with the square of the step. The controller tracks that
// prediction error, subtracts it from the solve's tolerance, and shortens the step when the error
// takes too much of the limit.
#pragma once

#include "gpu/math/scalar.h"
#include "gpu/model/tuning/sph.h"

namespace spindrift {

// Every compression here is a mean of max(0, density / rest density - 1). Checkpoints store both
// members.
struct DensityControl {
  // A decaying peak of the prediction error divided by the square of the step, in 1/s².
  double unforeseen_rate = 0;
  // Replaces the scene's limit while liquid that was seeded in too small a space cannot reach it.
  double crowded_limit = 0;

  double Limit(double scene_limit) const { return Max(scene_limit, crowded_limit); }

  // The density solve's tolerance. It aims at the scene's own limit, so that crowded liquid expands
  // wherever it can.
  double Tolerance(double scene_limit, double seconds) const {
    return Max(kDensityToleranceFraction * scene_limit -
                   kPredictionErrorMargin * unforeseen_rate * seconds * seconds,
               kMinDensityToleranceFraction * scene_limit);
  }

  double MaxStep(double scene_limit) const {
    return Sqrt(kMaxPredictionErrorFraction * Limit(scene_limit) / Max(unforeseen_rate, 1 / kFar));
  }

  void AfterRelaxation(double scene_limit, double measured) {
    crowded_limit = measured > scene_limit ? kCrowdedLimitMargin * measured : 0;
  }

  void AfterStep(double predicted, double measured, double seconds) {
    unforeseen_rate =
        Max((measured - predicted) / (seconds * seconds), kPredictionErrorDecay * unforeseen_rate);
    crowded_limit = Min(crowded_limit, kCrowdedLimitMargin * measured);
  }
};

}  // namespace spindrift
