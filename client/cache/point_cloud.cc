#include "client/cache/point_cloud.h"

#include <algorithm>
#include <map>

namespace spindrift::client {
namespace {

PointCloud GatherPoints(const PointCloud& cloud, std::span<const uint32_t> rows) {
  PointCloud chosen{.count = rows.size(), .is_mesh = cloud.is_mesh};
  for (const Column& column : cloud.columns) {
    const size_t width = column.components;
    const auto gather = [&]<class T>(const std::vector<T>& all) -> Column::Values {
      std::vector<T> some(rows.size() * width);
      T* next = some.data();
      for (const uint32_t row : rows) {
        for (size_t i = 0; i < width; ++i) *next++ = all[row * width + i];
      }
      return some;
    };
    chosen.columns.push_back({column.name, column.components, std::visit(gather, column.values)});
  }
  return chosen;
}

}  // namespace

const Column* PointCloud::Find(std::string_view name) const {
  const auto found = std::ranges::find(columns, name, &Column::name);
  return found == columns.end() ? nullptr : &*found;
}

void PointCloud::Remove(std::string_view name) {
  std::erase_if(columns, [&](const Column& column) { return column.name == name; });
}

bool PointCloud::PutInOrder() {
  constexpr std::array<std::string_view, 3> kFirst = {"position", "velocity", "id"};
  std::ranges::stable_sort(columns, {}, [&](const Column& column) {
    return std::ranges::find(kFirst, column.name) - kFirst.begin();
  });
  return Find("position") != nullptr && columns[0].components == 3 && columns[0].is_float();
}

PointCloud PointCloud::Select(std::span<const uint32_t> rows) const {
  PointCloud chosen = GatherPoints(*this, rows);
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

PointCloud PointCloud::OfObject(int32_t object) const {
  return std::move(OfObjects({&object, 1})[0]);
}

std::vector<PointCloud> PointCloud::OfObjects(std::span<const int32_t> objects) const {
  const std::span<const int32_t> owners = Values<int32_t>("object", 1);
  if (owners.empty()) return std::vector<PointCloud>(objects.size(), *this);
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
  std::vector<PointCloud> clouds;
  for (const int32_t object : objects)
    clouds.emplace_back(GatherPoints(*this, parts[object].rows)).faces = parts[object].faces;
  return clouds;
}

void PointCloud::SortById() {
  const std::span<const int64_t> ids = Values<int64_t>("id", 1);
  if (std::ranges::is_sorted(ids)) return;
  std::vector<std::pair<int64_t, uint32_t>> keys(count);
  for (uint32_t i = 0; i < count; ++i) keys[i] = {ids[i], i};
  std::ranges::sort(keys);
  std::vector<uint32_t> rows(count);
  for (size_t i = 0; i < count; ++i) rows[i] = keys[i].second;
  *this = Select(rows);
}

std::array<float, 6> PointCloud::Bounds(float margin) const {
  const std::span<const float> positions = Values<float>("position", 3);
  std::array<float, 6> box = {};
  for (size_t i = 0; i < positions.size(); ++i) {
    float& min = box[i % 3];
    float& max = box[3 + i % 3];
    min = i < 3 ? positions[i] - margin : std::min(min, positions[i] - margin);
    max = i < 3 ? positions[i] + margin : std::max(max, positions[i] + margin);
  }
  return box;
}

void NarrowIds(PointCloud& cloud) {
  for (Column& column : cloud.columns) {
    const auto* wide = std::get_if<std::vector<int64_t>>(&column.values);
    if (wide == nullptr) continue;
    std::vector<int32_t> narrow(wide->size());
    std::ranges::transform(*wide, narrow.begin(), [](int64_t id) {
      return static_cast<int32_t>(id == -1 ? id : id & INT32_MAX);
    });
    column.values = std::move(narrow);
  }
}

}  // namespace spindrift::client
