// Helpers for tests of rigid bodies.
#pragma once

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "gpu/math/quaternion.h"
#include "tests/harness/simulate.h"

namespace spindrift::test {

inline constexpr const char* kFloor = "colliders: [{shape: {plane: {}}}], ";
inline constexpr const char* kWeightless = "gravity: [0, 0, 0], ";
// A cube that stands on the floor, and weighs 8 kg at the default density.
inline constexpr const char* kCube = "shape: {box: {min: [-0.1, 0, -0.1], max: [0.1, 0.2, 0.1]}}, ";

// The parts are concatenated to make the YAML keys of a scene.
template <class... Parts>
client::SceneFile SceneOf(const Parts&... parts) {
  return SceneFrom(absl::StrCat("{", parts..., "}"));
}

inline std::vector<Particles> AllFrames(const client::SceneFile& scene) {
  std::vector<Particles> frames;
  Simulate(scene, [&](const Particles& frame) { frames.push_back(frame); });
  return frames;
}

inline Affine AxesAt(const Particles& frame, size_t i) {
  const float* q = &frame.floats.at("orientation").at(4 * i);
  Affine axes = AxesOf(Quaternion<float>{q[0], q[1], q[2], q[3]});
  axes.offset = frame.positions[i];
  return axes;
}

// The angular velocity, in radians per second.
inline Vec3d SpinAt(const Particles& frame, size_t i) {
  return frame.VectorOf("spin", i) * (M_PI / 180);
}

// The server's error message for a scene.
inline std::string RefusalOf(const client::SceneFile& scene) {
  return std::string(SharedClient().Check(scene).status().message());
}

}  // namespace spindrift::test
