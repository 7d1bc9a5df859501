#pragma once

#include "spindrift/v1/scene.pb.h"

namespace spindrift::wire {

inline double FrameSeconds(const v1::Scene& scene) { return scene.time_scale() / scene.fps(); }

// Simulated seconds since the first frame.
inline double TimeOfFrame(const v1::Scene& scene, double frame) {
  return (frame - scene.start_frame()) * FrameSeconds(scene);
}

inline int32_t LastFrame(const v1::Scene& scene) {
  return scene.start_frame() + scene.frames() - 1;
}

}  // namespace spindrift::wire
