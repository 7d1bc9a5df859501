// Runs scenes through a real server and hands back their frames.
#pragma once

#include <functional>

#include "client/rpc/connection.h"
#include "client/rpc/surface.h"
#include "gpu/math/vec3.h"
#include "tests/harness/scratch.h"

namespace spindrift::test {

// A frame's particles, in the order of their ids.
struct Particles {
  v1::FrameHeader header;
  std::vector<Vec3d> positions, velocities;
  std::vector<int32_t> objects;
  std::vector<int64_t> ids;
  std::vector<float> densities;
  // Every column of floats or of 32-bit ints.
  std::map<std::string, std::vector<float>> floats;
  // The frame's contacts, in the same form as particles.
  client::Frame contacts;
  std::vector<client::Surface> surfaces;
  std::vector<v1::SkeletonPose> poses;

  Vec3d VectorOf(const std::string& name, size_t i) const {
    const float* own = &floats.at(name).at(3 * i);
    return {own[0], own[1], own[2]};
  }
};

// Returns the elements of `values` that belong to one object's particles.
std::vector<Vec3d> Of(int32_t object, const Particles& frame, const std::vector<Vec3d>& values);
Vec3d Mean(const std::vector<Vec3d>& vectors);
double RootMeanSquare(const std::vector<Vec3d>& vectors);
double TopSpeed(const Particles& frame);

// Meshes are found beside the examples.
client::SceneFile SceneFrom(const std::string& yaml,
                            const std::vector<std::string>& overrides = {});
client::SceneFile Example(const std::string& name, const std::vector<std::string>& overrides = {});
// Returns the text of a scene in tests/runaways/.
inline std::string RunawayScene(const std::string& name) {
  return Contents(kSourceRoot / "tests/runaways" / (name + ".yaml"));
}

// The client of a private server that the tests of one process share. The server has cpu, strict:0
// and strict:1.
const client::Client& SharedClient();

// Calls `visit` on every frame of a session, and returns the last.
Particles ReadFrames(const client::Client& client, const std::string& session,
                     const std::function<void(const Particles&)>& visit = {});
Particles Simulate(const client::SceneFile& scene,
                   const std::function<void(const Particles&)>& visit = {},
                   const v1::SessionOptions& options = {});
std::vector<uint64_t> FrameHashes(const client::SceneFile& scene,
                                  const v1::SessionOptions& options = {});

}  // namespace spindrift::test
