// Points with attributes and faces: what every cache format is written from and read into.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace spindrift::client {

struct Channel {
  // Each point's components are together.
  using Values = std::variant<std::vector<float>, std::vector<int32_t>, std::vector<int64_t>>;

  bool is_float() const { return std::holds_alternative<std::vector<float>>(values); }

  template <class T>
  std::vector<T> As() const {
    return std::visit([](const auto& all) { return std::vector<T>(all.begin(), all.end()); },
                      values);
  }

  bool operator==(const Channel&) const = default;

  std::string name;
  int components;
  Values values;
};

// Its names and units are a frame's: `position`, `velocity`, `id`, `object`, `colour` and so on. It
// starts with a `position` of three floats.
struct Cloud {
  // Anticlockwise from outside. A triangle's last corner is -1.
  using Face = std::array<int32_t, 4>;
  static int CornersOf(const Face& face) { return face[3] < 0 ? 3 : 4; }

  const Channel* Find(std::string_view name) const;

  // Empty unless there is a channel of that name, type and width.
  template <class T>
  std::span<const T> Values(std::string_view name, int components) const {
    const Channel* channel = Find(name);
    const auto* all = channel != nullptr && channel->components == components
                          ? std::get_if<std::vector<T>>(&channel->values)
                          : nullptr;
    return all != nullptr ? std::span<const T>(*all) : std::span<const T>();
  }
  template <class T>
  std::span<T> Edit(std::string_view name, int components) {
    const std::span<const T> all = Values<T>(name, components);
    return {const_cast<T*>(all.data()), all.size()};
  }

  void Remove(std::string_view name);
  // Puts `position`, `velocity` and `id` first. False where there are no positions.
  bool PutInOrder();

  // Those points in that order, and the faces that lie wholly among them.
  Cloud Select(std::span<const uint32_t> rows) const;
  Cloud OfObject(int32_t object) const;
  // The same for many objects, in one pass.
  std::vector<Cloud> OfObjects(std::span<const int32_t> objects) const;
  void SortById();

  // The corners of a box around the points, each grown by `margin`. Zero where there are none.
  std::array<float, 6> Bounds(float margin) const;

  bool operator==(const Cloud&) const = default;

  size_t count = 0;
  std::vector<Channel> channels;
  std::vector<Face> faces;
  // Also where it has no faces just now.
  bool is_mesh = false;
};

// For the formats without 64-bit integers. An id keeps its low 31 bits, and -1 stays -1.
void NarrowIds(Cloud& cloud);

}  // namespace spindrift::client
