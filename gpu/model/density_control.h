// Keeps the measured compression, not just the solver's prediction of it, under the scene's limit.
//
// The density solve is linear, so after the particles move they are a little more compressed than
// it foresaw, by an amount that grows with the square of the step. This watches that amount, leaves
// room for it in the solve's tolerance, and shortens the step when it takes too much of the limit.
#pragma once

#include "gpu/math/scalar.h"

namespace spindrift {

// Compressions are means of max(0, density / rest density - 1). The fields are state.
struct DensityControl {
  // A decaying peak of the unforeseen compression over the step squared, in 1/s².
  double unforeseen_rate = 0;
  // Stands in for the limit while liquid that was seeded with too little room cannot reach it.
  double crowded_limit = 0;

  double Limit(double scene_limit) const { return Max(scene_limit, crowded_limit); }

  // Aims at the scene's own limit, so that crowding is worked off wherever there is room.
  double Tolerance(double scene_limit, double seconds) const {
    return Max(0.85 * scene_limit - 1.25 * unforeseen_rate * seconds * seconds, 0.2 * scene_limit);
  }

  double LongestStep(double scene_limit) const {
    return Sqrt(0.3 * Limit(scene_limit) / Max(unforeseen_rate, 1 / kFar));
  }

  void AfterSettling(double scene_limit, double measured) {
    crowded_limit = measured > scene_limit ? kCrowdedMargin * measured : 0;
  }

  void AfterStep(double foreseen, double measured, double seconds) {
    unforeseen_rate = Max((measured - foreseen) / (seconds * seconds), 0.9 * unforeseen_rate);
    crowded_limit = Min(crowded_limit, kCrowdedMargin * measured);
  }

  static constexpr double kCrowdedMargin = 1.5;
};

}  // namespace spindrift
