#include "client/cache/between.h"

#include <algorithm>
#include <glm/gtc/quaternion.hpp>
#include <glm/gtc/type_ptr.hpp>

namespace spindrift::client {
namespace {

// Each pair is one point's row in the nearer frame and its row in the farther frame.
using Pairs = std::vector<std::pair<size_t, size_t>>;

Pairs PairUp(const Cloud& near, const Cloud& far) {
  const std::span<const int64_t> ids = near.Values<int64_t>("id", 1);
  const std::span<const int64_t> others = far.Values<int64_t>("id", 1);
  Pairs pairs;
  if (near.Find("id") == nullptr && near.count == far.count && near.faces == far.faces) {
    for (size_t i = 0; i < near.count; ++i) pairs.emplace_back(i, i);
  }
  for (size_t i = 0, j = 0; i < ids.size() && j < others.size();) {
    if (ids[i] == others[j]) {
      pairs.emplace_back(i++, j++);
    } else {
      ++(ids[i] < others[j] ? i : j);
    }
  }
  return pairs;
}

void Blend(const Pairs& pairs, const Cloud& far, float share, Channel& channel) {
  const size_t width = channel.components;
  const std::span<const float> others = far.Values<float>(channel.name, channel.components);
  if (!channel.is_float() || others.empty()) return;
  auto& values = std::get<std::vector<float>>(channel.values);
  const bool is_turn = channel.name == "orientation" && width == 4;
  for (const auto& [i, j] : pairs) {
    float* own = &values[i * width];
    const float* other = &others[j * width];
    if (is_turn) {
      const glm::quat turn = slerp(glm::quat(own[3], own[0], own[1], own[2]),
                                   glm::quat(other[3], other[0], other[1], other[2]), share);
      std::ranges::copy(std::array{turn.x, turn.y, turn.z, turn.w}, own);
      continue;
    }
    for (size_t part = 0; part < width; ++part) own[part] += share * (other[part] - own[part]);
  }
}

glm::dvec3 VectorAt(std::span<const float> values, size_t row) {
  return glm::make_vec3(&values[3 * row]);
}

void Put(const glm::dvec3& vector, std::span<float> values, size_t row) {
  for (int axis = 0; axis < 3; ++axis) values[3 * row + axis] = static_cast<float>(vector[axis]);
}

// A tangent longer than three chords would make the cubic overshoot its end, and so pass through a
// floor that the particle has landed on (Fritsch and Carlson 1980).
glm::dvec3 Limited(const glm::dvec3& tangent, const glm::dvec3& chord) {
  const double most = 3 * length(chord);
  return length(tangent) > most ? tangent * (most / length(tangent)) : tangent;
}

}  // namespace

Cloud Between(const Cloud& before, const Cloud& after, double share, double seconds) {
  const bool is_early = share < 0.5;
  const Cloud& near = is_early ? before : after;
  const Cloud& far = is_early ? after : before;
  // t runs from 0 at the nearer frame to 1 at the other frame, which is `span` seconds later.
  const double t = is_early ? share : 1 - share;
  const double span = is_early ? seconds : -seconds;
  const Pairs pairs = PairUp(near, far);
  Cloud result = near;
  for (Channel& channel : result.channels) Blend(pairs, far, static_cast<float>(t), channel);

  const std::span<const float> starts = near.Values<float>("position", 3);
  const std::span<const float> ends = far.Values<float>("position", 3);
  const std::span<const float> start_velocities = near.Values<float>("velocity", 3);
  const std::span<const float> end_velocities = far.Values<float>("velocity", 3);
  if (start_velocities.empty()) return result;
  const std::span<float> positions = result.Edit<float>("position", 3);
  for (size_t i = 0; i < near.count; ++i)
    Put(VectorAt(starts, i) + t * span * VectorAt(start_velocities, i), positions, i);
  if (end_velocities.empty()) return result;
  for (const auto& [i, j] : pairs) {
    const glm::dvec3 chord = VectorAt(ends, j) - VectorAt(starts, i);
    const glm::dvec3 out = Limited(span * VectorAt(start_velocities, i), chord);
    const glm::dvec3 in = Limited(span * VectorAt(end_velocities, j), chord);
    Put(VectorAt(starts, i) +
            t * (out + t * (3.0 * chord - 2.0 * out - in + t * (out + in - 2.0 * chord))),
        positions, i);
  }
  return result;
}

}  // namespace spindrift::client
