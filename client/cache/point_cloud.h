// Points with attributes and faces. Every cache format is written from this type and read into it.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace spindrift::client {

struct Column {
  // The components of one point are adjacent.
  using Values = std::variant<std::vector<float>, std::vector<int32_t>, std::vector<int64_t>>;

  bool is_float() const { return std::holds_alternative<std::vector<float>>(values); }

  template <class T>
  std::vector<T> As() const {
    return std::visit([](const auto& all) { return std::vector<T>(all.begin(), all.end()); },
                      values);
  }

  bool operator==(const Column&) const = default;

  std::string name;
  int components;
  Values values;
};

// The columns have a frame's names and units: `position`, `velocity`, `id`, `object`, `colour` and
// so on. The first column is `position`, with three floats.
struct PointCloud {
  // The corners run anticlockwise as seen from outside. A triangle's last corner is -1.
  using Face = std::array<int32_t, 4>;
  static int CornersOf(const Face& face) { return face[3] < 0 ? 3 : 4; }

  const Column* Find(std::string_view name) const;

  // Returns an empty span unless there is a column of that name, type and width.
  template <class T>
  std::span<const T> Values(std::string_view name, int components) const {
    const Column* column = Find(name);
    const auto* all = column != nullptr && column->components == components
                          ? std::get_if<std::vector<T>>(&column->values)
                          : nullptr;
    return all != nullptr ? std::span<const T>(*all) : std::span<const T>();
  }
  template <class T>
  std::span<T> Edit(std::string_view name, int components) {
    const std::span<const T> all = Values<T>(name, components);
    return {const_cast<T*>(all.data()), all.size()};
  }

  void Remove(std::string_view name);
  // Moves `position`, `velocity` and `id` to the front. Returns false if there are no positions.
  bool PutInOrder();

  // Returns the given points in the given order, with the faces whose corners are all among them.
  PointCloud Select(std::span<const uint32_t> rows) const;
  PointCloud OfObject(int32_t object) const;
  // Does what OfObject does for many objects, in one pass.
  std::vector<PointCloud> OfObjects(std::span<const int32_t> objects) const;
  void SortById();

  // Returns the AABB of the points, as min and then max, grown by `margin`. It is all zeros if
  // there are no points.
  std::array<float, 6> Bounds(float margin) const;

  bool operator==(const PointCloud&) const = default;

  size_t count = 0;
  std::vector<Column> columns;
  std::vector<Face> faces;
  // True for a mesh even in a frame where it has no faces.
  bool is_mesh = false;
};

// Converts 64-bit columns for the formats that have no such integers. An id keeps its low 31 bits,
// and -1 stays -1.
void NarrowIds(PointCloud& cloud);

}  // namespace spindrift::client
