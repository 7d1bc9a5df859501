#include "client/output/frame_cloud.h"

#include <map>

#include "proto/rpc/protocol.h"

namespace spindrift::client {
namespace {

template <class T>
std::vector<T> Gather(const v1::Column& source, std::span<const uint32_t> rows) {
  const size_t width = source.components();
  std::vector<T> values(rows.size() * width);
  T* next = values.data();
  for (const uint32_t row : rows) {
    for (size_t i = 0; i < width; ++i)
      std::memcpy(next++, &source.values()[(row * width + i) * sizeof(T)], sizeof(T));
  }
  return values;
}

}  // namespace

absl::StatusOr<PointCloud> CloudOf(const std::vector<v1::Column>& sources,
                                   std::span<const uint32_t> rows) {
  const int64_t needed = rows.empty() ? 0 : std::ranges::max(rows) + int64_t{1};
  PointCloud cloud{.count = rows.size()};
  for (const v1::Column& source : sources) {
    if (std::ssize(source.values()) < needed * wire::BytesPerParticle(source))
      return absl::DataLossError("the server sent a frame that lacks some of " + source.name());
    Column& column = cloud.columns.emplace_back(Column{source.name(), source.components()});
    if (source.type() == v1::Column::FLOAT32) column.values = Gather<float>(source, rows);
    if (source.type() == v1::Column::INT32) column.values = Gather<int32_t>(source, rows);
    if (source.type() == v1::Column::INT64) column.values = Gather<int64_t>(source, rows);
  }
  if (!cloud.PutInOrder()) return absl::DataLossError("the server sent a frame without positions");
  return cloud;
}

void AddFaces(std::span<const Surface> surfaces, PointCloud& cloud) {
  const std::span<const int64_t> ids = cloud.Values<int64_t>("id", 1);
  for (const Surface& surface : surfaces) {
    if (!surface.of_particles) continue;
    cloud.is_mesh = true;
    for (PointCloud::Face face : surface.faces) {
      for (int32_t& corner : std::span(face).first(PointCloud::CornersOf(face)))
        corner =
            static_cast<int32_t>(std::ranges::lower_bound(ids, surface.ids[corner]) - ids.begin());
      if (std::ranges::max(face) < std::ssize(ids)) cloud.faces.push_back(face);
    }
  }
}

PointCloud InstanceOf(std::span<const v1::StagePiece> stage, int32_t object) {
  using Corner = std::array<float, 3>;
  PointCloud mesh{.is_mesh = true};
  std::vector<float> positions;
  std::map<Corner, int32_t> numbers;
  for (const v1::StagePiece& piece : stage) {
    if (!piece.has_instance_of() || piece.instance_of() != object || piece.rest_pose_size() != 12)
      continue;
    const auto& pose = piece.rest_pose();
    for (ByteReader in(piece.triangles()); in.Expect(3, sizeof(Corner));) {
      PointCloud::Face& face = mesh.faces.emplace_back(PointCloud::Face{-1, -1, -1, -1});
      for (int i = 0; i < 3; ++i) {
        const auto own = in.Little<Corner>();
        const auto [found, is_new] = numbers.try_emplace(own, numbers.size());
        face[i] = found->second;
        for (int axis = 0; axis < 3 && is_new; ++axis) {
          positions.push_back(static_cast<float>(pose[axis] * own[0] + pose[3 + axis] * own[1] +
                                                 pose[6 + axis] * own[2] + pose[9 + axis]));
        }
      }
    }
  }
  mesh.count = numbers.size();
  mesh.columns.push_back({"position", 3, std::move(positions)});
  return mesh;
}

Shot ShotOf(const v1::Scene& scene, std::optional<int32_t> object) {
  Shot shot{scene.fps(), scene.time_scale(), scene.spacing() / 2};
  for (int32_t i = 0; i < scene.objects_size(); ++i) {
    const v1::Object& source = scene.objects(i);
    if (object && i != *object) continue;
    shot.objects.push_back({.index = i,
                            .name = source.name(),
                            .is_mesh = source.has_cloth() || source.has_quads(),
                            .is_scaled = source.has_rigid(),
                            .is_liquid = source.has_fluid()});
  }
  return shot;
}

}  // namespace spindrift::client
