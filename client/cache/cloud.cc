#include "client/cache/cloud.h"

#include <algorithm>
#include <map>

namespace spindrift::client {
namespace {

Cloud PointsOf(const Cloud& cloud, std::span<const uint32_t> rows) {
  Cloud chosen{.count = rows.size(), .is_mesh = cloud.is_mesh};
  for (const Channel& channel : cloud.channels) {
    const size_t width = channel.components;
    const auto gather = [&]<class T>(const std::vector<T>& all) -> Channel::Values {
      std::vector<T> some(rows.size() * width);
      T* next = some.data();
      for (const uint32_t row : rows) {
        for (size_t i = 0; i < width; ++i) *next++ = all[row * width + i];
      }
      return some;
    };
    chosen.channels.push_back(
        {channel.name, channel.components, std::visit(gather, channel.values)});
  }
  return chosen;
}

}  // namespace

const Channel* Cloud::Find(std::string_view name) const {
  const auto found = std::ranges::find(channels, name, &Channel::name);
  return found == channels.end() ? nullptr : &*found;
}

void Cloud::Remove(std::string_view name) {
  std::erase_if(channels, [&](const Channel& channel) { return channel.name == name; });
}

bool Cloud::PutInOrder() {
  constexpr std::array<std::string_view, 3> kFirst = {"position", "velocity", "id"};
  std::ranges::stable_sort(channels, {}, [&](const Channel& channel) {
    return std::ranges::find(kFirst, channel.name) - kFirst.begin();
  });
  return Find("position") != nullptr && channels[0].components == 3 && channels[0].is_float();
}

Cloud Cloud::Select(std::span<const uint32_t> rows) const {
  Cloud chosen = PointsOf(*this, rows);
  if (faces.empty() || rows.empty()) return chosen;
  std::vector<int32_t> numbers(count, -1);
  for (size_t i = 0; i < rows.size(); ++i) numbers[rows[i]] = static_cast<int32_t>(i);
  for (Face face : faces) {
    const std::span corners = std::span(face).first(CornersOf(face));
    for (int32_t& corner : corners) corner = numbers[corner];
    if (std::ranges::min(corners) >= 0) chosen.faces.push_back(face);
  }
  return chosen;
}

Cloud Cloud::OfObject(int32_t object) const { return std::move(OfObjects({&object, 1})[0]); }

std::vector<Cloud> Cloud::OfObjects(std::span<const int32_t> objects) const {
  const std::span<const int32_t> owners = Values<int32_t>("object", 1);
  if (owners.empty()) return std::vector<Cloud>(objects.size(), *this);
  struct Part {
    std::vector<uint32_t> rows;
    std::vector<Face> faces;
  };
  std::map<int32_t, Part> parts;
  std::vector<int32_t> numbers(count);
  for (uint32_t i = 0; i < count; ++i) {
    std::vector<uint32_t>& rows = parts[owners[i]].rows;
    numbers[i] = static_cast<int32_t>(rows.size());
    rows.push_back(i);
  }
  for (Face face : faces) {
    const std::span corners = std::span(face).first(CornersOf(face));
    const int32_t owner = owners[face[0]];
    if (std::ranges::any_of(corners, [&](int32_t corner) { return owners[corner] != owner; }))
      continue;
    for (int32_t& corner : corners) corner = numbers[corner];
    parts[owner].faces.push_back(face);
  }
  std::vector<Cloud> clouds;
  for (const int32_t object : objects)
    clouds.emplace_back(PointsOf(*this, parts[object].rows)).faces = parts[object].faces;
  return clouds;
}

void Cloud::SortById() {
  const std::span<const int64_t> ids = Values<int64_t>("id", 1);
  if (std::ranges::is_sorted(ids)) return;
  std::vector<std::pair<int64_t, uint32_t>> keys(count);
  for (uint32_t i = 0; i < count; ++i) keys[i] = {ids[i], i};
  std::ranges::sort(keys);
  std::vector<uint32_t> rows(count);
  for (size_t i = 0; i < count; ++i) rows[i] = keys[i].second;
  *this = Select(rows);
}

std::array<float, 6> Cloud::Bounds(float margin) const {
  const std::span<const float> positions = Values<float>("position", 3);
  std::array<float, 6> box = {};
  for (size_t i = 0; i < positions.size(); ++i) {
    float& least = box[i % 3];
    float& most = box[3 + i % 3];
    least = i < 3 ? positions[i] - margin : std::min(least, positions[i] - margin);
    most = i < 3 ? positions[i] + margin : std::max(most, positions[i] + margin);
  }
  return box;
}

void NarrowIds(Cloud& cloud) {
  for (Channel& channel : cloud.channels) {
    const auto* wide = std::get_if<std::vector<int64_t>>(&channel.values);
    if (wide == nullptr) continue;
    std::vector<int32_t> narrow(wide->size());
    std::ranges::transform(*wide, narrow.begin(), [](int64_t id) {
      return static_cast<int32_t>(id == -1 ? id : id & INT32_MAX);
    });
    channel.values = std::move(narrow);
  }
}

}  // namespace spindrift::client
