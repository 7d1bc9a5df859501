// The part of a model that describes whitewater.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace spindrift {

// The values of the attribute `whitewater`, which is zero for other particles.
inline constexpr int32_t kSpray = 1;
inline constexpr int32_t kFoam = 2;
inline constexpr int32_t kBubble = 3;

// The emission rates of whitewater, and the speed below which liquid emits none. See Whitewater in
// scene.proto.
struct Aeration {
  float trapped_air, crests, min_speed;
};

struct WhitewaterSource {
  std::string name;
  // Indexed by object. It is 1 for the liquids that emit this whitewater.
  std::vector<int32_t> is_source;
  int32_t object;
  uint32_t seed;
  Aeration aeration;
  double lifetime, lifetime_variance;
  double rise, drag;
};

}  // namespace spindrift
