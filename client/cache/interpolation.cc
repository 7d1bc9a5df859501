#include "client/cache/interpolation.h"

#include <algorithm>
#include <glm/gtc/quaternion.hpp>
#include <glm/gtc/type_ptr.hpp>

namespace spindrift::client {
namespace {

// Each pair is one point's row in the nearer frame and its row in the farther frame.
using RowPairs = std::vector<std::pair<size_t, size_t>>;

RowPairs MatchRows(const PointCloud& near, const PointCloud& far) {
  const std::span<const int64_t> ids = near.Values<int64_t>("id", 1);
  const std::span<const int64_t> others = far.Values<int64_t>("id", 1);
  RowPairs pairs;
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

void InterpolateColumn(const RowPairs& pairs, const PointCloud& far, float fraction,
                       Column& column) {
  const size_t width = column.components;
  const std::span<const float> others = far.Values<float>(column.name, column.components);
  if (!column.is_float() || others.empty()) return;
  auto& values = std::get<std::vector<float>>(column.values);
  const bool is_quaternion = column.name == "orientation" && width == 4;
  for (const auto& [i, j] : pairs) {
    float* own = &values[i * width];
    const float* other = &others[j * width];
    if (is_quaternion) {
      const glm::quat rotation = slerp(glm::quat(own[3], own[0], own[1], own[2]),
                                       glm::quat(other[3], other[0], other[1], other[2]), fraction);
      std::ranges::copy(std::array{rotation.x, rotation.y, rotation.z, rotation.w}, own);
      continue;
    }
    for (size_t part = 0; part < width; ++part) own[part] += fraction * (other[part] - own[part]);
  }
}

glm::dvec3 VectorAt(std::span<const float> values, size_t row) {
  return glm::make_vec3(&values[3 * row]);
}

void StoreVector(const glm::dvec3& vector, std::span<float> values, size_t row) {
  for (int axis = 0; axis < 3; ++axis) values[3 * row + axis] = static_cast<float>(vector[axis]);
}

// A tangent longer than three chords would make the cubic overshoot its end, and so pass through a
// floor that the particle has landed on (Fritsch and Carlson 1980).
glm::dvec3 LimitTangent(const glm::dvec3& tangent, const glm::dvec3& chord) {
  const double max_length = 3 * length(chord);
  return length(tangent) > max_length ? tangent * (max_length / length(tangent)) : tangent;
}

}  // namespace

PointCloud InterpolateFrames(const PointCloud& before, const PointCloud& after, double fraction,
                             double seconds) {
  const bool is_early = fraction < 0.5;
  const PointCloud& near = is_early ? before : after;
  const PointCloud& far = is_early ? after : before;
  // t runs from 0 at the nearer frame to 1 at the other frame, which is `span` seconds later.
  const double t = is_early ? fraction : 1 - fraction;
  const double span = is_early ? seconds : -seconds;
  const RowPairs pairs = MatchRows(near, far);
  PointCloud result = near;
  for (Column& column : result.columns)
    InterpolateColumn(pairs, far, static_cast<float>(t), column);

  const std::span<const float> starts = near.Values<float>("position", 3);
  const std::span<const float> ends = far.Values<float>("position", 3);
  const std::span<const float> start_velocities = near.Values<float>("velocity", 3);
  const std::span<const float> end_velocities = far.Values<float>("velocity", 3);
  if (start_velocities.empty()) return result;
  const std::span<float> positions = result.Edit<float>("position", 3);
  for (size_t i = 0; i < near.count; ++i)
    StoreVector(VectorAt(starts, i) + t * span * VectorAt(start_velocities, i), positions, i);
  if (end_velocities.empty()) return result;
  for (const auto& [i, j] : pairs) {
    const glm::dvec3 chord = VectorAt(ends, j) - VectorAt(starts, i);
    const glm::dvec3 out = LimitTangent(span * VectorAt(start_velocities, i), chord);
    const glm::dvec3 in = LimitTangent(span * VectorAt(end_velocities, j), chord);
    StoreVector(VectorAt(starts, i) +
                    t * (out + t * (3.0 * chord - 2.0 * out - in + t * (out + in - 2.0 * chord))),
                positions, i);
  }
  return result;
}

}  // namespace spindrift::client
