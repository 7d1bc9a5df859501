#include "server/scene/load_asset.h"

#include <cmath>

#include <absl/strings/str_cat.h>

#include "gpu/device/interrupt.h"
#include "proto/rpc/protocol.h"
#include "proto/scene/scene_rules.h"

namespace spindrift::server {
namespace {

using wire::ScenePath;

absl::StatusOr<Vec3d> VertexOf(const v1::TriangleMesh& message, int number, const ScenePath& path) {
  const Vec3d vertex = {message.vertices(3 * number), message.vertices(3 * number + 1),
                        message.vertices(3 * number + 2)};
  if (Length(vertex) < 1e12) return vertex;
  return path.Error(absl::StrCat("has a vertex, number ", number, ", that is not finite"));
}

bool IsWellFormed(const v1::TriangleMesh& message) {
  const auto is_in_range = [](float value) { return std::abs(value) < 1e9F; };
  return message.vertices_size() % 3 == 0 && message.triangles_size() % 3 == 0 &&
         (message.colours().empty() || message.colours_size() == message.vertices_size()) &&
         (message.uvs().empty() || message.uvs_size() == 2 * message.triangles_size()) &&
         std::ranges::all_of(message.colours(), is_in_range) &&
         std::ranges::all_of(message.uvs(), is_in_range);
}

}  // namespace

absl::Status ParseAsset(const std::string& asset, const AssetStore& assets, const ScenePath& path,
                        google::protobuf::Message& message) {
  PollInterrupt();
  const auto file = assets.Find(asset);
  if (!file.ok()) return path.Error(absl::StrCat("is missing: ", file.status().message()));
  ASSIGN_OR_RETURN(const std::string bytes, wire::ReadFile(*file, wire::kMaxAssetBytes));
  if (message.ParseFromString(bytes)) return absl::OkStatus();
  return path.Error("has an asset that is not a " + message.GetDescriptor()->name());
}

absl::StatusOr<MeshAsset> MeshAsset::Load(const v1::MeshShape& shape, const AssetStore& assets,
                                          const ScenePath& path) {
  if (!shape.has_asset())
    return path.Error(shape.has_file() || shape.has_files() ? kNoFiles : "needs \"file\"");
  v1::TriangleMesh message;
  RETURN_IF_ERROR(ParseAsset(shape.asset(), assets, path, message));
  if (!IsWellFormed(message)) return path.Error("has an asset that is not a TriangleMesh");
  // Vertices are numbered by first use, as the client's readers number them. An exported mesh then
  // reads back the same, whoever made the asset.
  MeshAsset asset;
  IndexedMesh& mesh = asset.mesh;
  asset.vertex_count_ = message.vertices_size() / 3;
  std::vector<int32_t> own_numbers(asset.vertex_count_, -1);
  mesh.faces.resize(message.triangles_size() / 3);
  for (int i = 0; i < message.triangles_size(); ++i) {
    if (message.triangles(i) >= own_numbers.size()) {
      return path.Error(absl::StrCat("has a triangle, number ", i / 3, ", with no such vertex"));
    }
    const auto vertex = static_cast<int>(message.triangles(i));
    if (own_numbers[vertex] < 0) {
      own_numbers[vertex] = static_cast<int32_t>(mesh.vertices.size());
      asset.numbers_.push_back(vertex);
      ASSIGN_OR_RETURN(mesh.vertices.emplace_back(), VertexOf(message, vertex, path));
    }
    mesh.faces[i / 3][i % 3] = own_numbers[vertex];
    if (!message.uvs().empty()) mesh.uvs.push_back({message.uvs(2 * i), message.uvs(2 * i + 1), 0});
  }
  for (size_t i = 0; i < asset.numbers_.size() && !message.colours().empty(); ++i) {
    const float* colour = &message.colours()[3 * asset.numbers_[i]];
    mesh.colours.push_back({colour[0], colour[1], colour[2]});
  }
  return asset;
}

absl::StatusOr<std::vector<Vec3d>> MeshAsset::LoadLater(const std::string& asset, int32_t frame,
                                                        const AssetStore& assets,
                                                        const ScenePath& path) const {
  const ScenePath frame_path{path.indexed, absl::StrCat(path.named, ", at frame ", frame, ",")};
  v1::TriangleMesh message;
  RETURN_IF_ERROR(ParseAsset(asset, assets, frame_path, message));
  bool matches =
      message.vertices_size() == 3 * vertex_count_ &&
      (message.triangles().empty() || message.triangles_size() == 3 * std::ssize(mesh.faces));
  for (int i = 0; matches && i < message.triangles_size(); ++i) {
    matches = message.triangles(i) == static_cast<uint32_t>(numbers_[mesh.faces[i / 3][i % 3]]);
  }
  if (!matches) return frame_path.Error("changes its topology; only its vertices may move");
  std::vector<Vec3d> vertices;
  for (const int32_t number : numbers_) {
    ASSIGN_OR_RETURN(vertices.emplace_back(), VertexOf(message, number, frame_path));
  }
  return vertices;
}

absl::StatusOr<IndexedMesh> LoadStillMesh(const v1::MeshShape& shape, const AssetStore& assets,
                                          const ScenePath& path) {
  if (!shape.later_assets().empty()) return path.Error("must not be animated here");
  ASSIGN_OR_RETURN(MeshAsset asset, MeshAsset::Load(shape, assets, path));
  return std::move(asset.mesh);
}

absl::StatusOr<v1::FloatArray> LoadFloats(const v1::Samples& samples, const AssetStore& assets,
                                          const ScenePath& path) {
  v1::FloatArray array;
  if (samples.has_asset()) {
    if (!samples.values().empty())
      return path.Error(R"(has both a file and "values"; it takes one)");
    RETURN_IF_ERROR(ParseAsset(samples.asset(), assets, path, array));
  } else if (samples.has_file() || samples.values().empty()) {
    return path.Error(samples.has_file() ? kNoFiles : R"(needs "file", or "size" and "values")");
  } else {
    for (const double size : samples.size())
      array.add_size(size == std::trunc(size) ? static_cast<int32_t>(size) : 0);
    for (const double value : samples.values()) array.add_values(static_cast<float>(value));
  }
  double count = 1;
  for (const int32_t size : array.size()) count *= std::max(size, 0);
  if (array.size_size() < 2 || array.size_size() > 3 || count == 0) {
    return path.Error("must have a size of two or three whole numbers");
  }
  if (count != array.values_size()) {
    return path.Error(
        absl::StrCat("has ", array.values_size(), " values, and its size asks for ", count));
  }
  return array;
}

absl::StatusOr<SampleArray> LoadSamples(const v1::Samples& samples, SampleUse use,
                                        const AssetStore& assets, const ScenePath& path) {
  ASSIGN_OR_RETURN(const v1::FloatArray array, LoadFloats(samples, assets, path));
  SampleArray result{.values = {array.values().begin(), array.values().end()}};
  std::ranges::copy(array.size(), result.size.begin());
  if (use == SampleUse::kGrid ? std::ranges::min(result.size) < 2 : result.size[2] > 4) {
    return path.Error(use == SampleUse::kGrid
                          ? "must have at least two samples along each of x, y and z"
                          : "is a grid in three dimensions, not an image");
  }
  const auto invalid =
      std::ranges::find_if(result.values, [](float value) { return !(std::abs(value) <= 1e9F); });
  if (use != SampleUse::kDepthImage && invalid != result.values.end()) {
    return path.Error(absl::StrCat("has a value, number ", invalid - result.values.begin(),
                                   ", that is not a number within ±1e9"));
  }
  return result;
}

absl::StatusOr<v1::ParticleList> LoadParticles(const v1::ParticleList& list,
                                               const AssetStore& assets, const ScenePath& path) {
  v1::ParticleList result = list;
  if (list.has_asset()) {
    if (list.positions_size() + list.velocities_size() + list.lifetimes_size() +
            list.attributes_size() >
        0) {
      return path.Error("has both a file and values of its own; it takes one");
    }
    RETURN_IF_ERROR(ParseAsset(list.asset(), assets, path, result));
    RETURN_IF_ERROR(wire::CheckMessage(result, path));
  } else if (list.has_file() || list.positions().empty()) {
    return path.Error(list.has_file() ? kNoFiles : R"(needs "positions" or "file")");
  }
  const int count = result.positions_size() / 3;
  if (result.positions_size() % 3 != 0)
    return path.Field("positions").Error("must be three numbers for each particle");
  if (!result.velocities().empty() && result.velocities_size() != 3 * count) {
    return path.Field("velocities")
        .Error(absl::StrCat("must be three numbers for each of the ", count, " particles"));
  }
  if (!result.lifetimes().empty() && result.lifetimes_size() != count) {
    return path.Field("lifetimes")
        .Error(absl::StrCat("must be a number for each of the ", count, " particles"));
  }
  for (int i = 0; i < result.attributes_size(); ++i) {
    const int size = result.attributes(i).values_size();
    if (size == count || size == 3 * count) continue;
    return path.Field("attributes")
        .Element(i, result.attributes(i).name())
        .Error(
            absl::StrCat("must have one or three numbers for each of the ", count, " particles"));
  }
  return result;
}

}  // namespace spindrift::server
