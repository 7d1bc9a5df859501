// Makes seeded random frames of many sizes and extents, for testing the preview codec.
#pragma once

#include <cmath>
#include <random>

#include "proto/rpc/frame.h"
#include "spindrift/v1/preview.pb.h"

namespace spindrift::test {

template <class T>
void AddColumn(wire::Frame& frame, const char* name, int components, const std::vector<T>& values) {
  v1::Column& column = frame.columns.emplace_back();
  column.set_name(name);
  column.set_components(components);
  column.set_type(std::is_floating_point_v<T> ? v1::Column::FLOAT32
                  : sizeof(T) == 4            ? v1::Column::INT32
                                              : v1::Column::INT64);
  column.set_values(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

struct RandomFrame {
  explicit RandomFrame(uint64_t seed) {
    std::mt19937_64 random(seed);
    const auto between = [&](double low, double high) {
      return low + (high - low) * std::ldexp(static_cast<double>(random() >> 11), -53);
    };
    // One in 25 fills more than a block, and some are empty.
    const auto count = static_cast<int64_t>(seed % 25 == 24 ? 70'000 : std::exp(between(-1, 7)));
    spacing = std::pow(10, between(-3, 1));
    // The extent ranges from a single cell to far more than a block.
    const double spread = spacing * std::pow(10, between(-3, count > 5000 ? 4 : 6));
    const double centre = spacing * between(-1, 1) * std::pow(10, between(0, 6));
    const auto first_id = static_cast<int64_t>(random() >> (12 + random() % 52));
    for (int64_t i = 0; i < count; ++i) {
      ids.push_back(first_id + (count - i) * 3);
      objects.push_back(static_cast<int32_t>(random() % 5) - 1);
      for (int axis = 0; axis < 3; ++axis) {
        positions.push_back(static_cast<float>(centre + spread * between(-1, 1)));
        velocities.push_back(static_cast<float>(between(-3, 20)));
      }
    }
    frame.header.set_particles(count);
    frame.header.add_partition_particles(count / 3);
    frame.header.add_partition_particles(0);
    frame.header.add_partition_particles(count - count / 3);
    AddColumn(frame, "position", 3, positions);
    AddColumn(frame, "velocity", 3, velocities);
    AddColumn(frame, "id", 1, ids);
    AddColumn(frame, "object", 1, objects);
    for (const char* name : {"id", "velocity", "object", "speed", "partition"}) {
      options.add_attributes(name);
    }
    options.set_cells_per_spacing(static_cast<int32_t>(1 + random() % 256));
    options.set_attribute_bits(static_cast<int32_t>(1 + random() % 16));
    if (random() % 3 == 0) options.set_most_particles(static_cast<int64_t>(1 + random() % 500));
  }

  // Returns the index of the particle with this id.
  size_t Find(double id) const { return (ids[0] - static_cast<int64_t>(id)) / 3; }

  wire::Frame frame;
  double spacing;
  v1::PreviewOptions options;
  std::vector<float> positions, velocities;
  std::vector<int64_t> ids;
  std::vector<int32_t> objects;
};

}  // namespace spindrift::test
