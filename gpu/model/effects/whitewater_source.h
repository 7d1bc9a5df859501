// Whitewater's part of a model.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace spindrift {

// The values of the attribute `whitewater`, which is zero for other particles.
inline constexpr int32_t kSpray = 1;
inline constexpr int32_t kFoam = 2;
inline constexpr int32_t kBubble = 3;

// See Whitewater in scene.proto.
struct Aeration {
  float trapped_air, crests, least_speed;
};

struct WhitewaterSource {
  std::string name;
  // By object: 1 for the liquids that make it.
  std::vector<int32_t> is_source;
  int32_t object;
  uint32_t seed;
  Aeration aeration;
  double lifetime, lifetime_variance;
  double rise, drag;
};

}  // namespace spindrift
