#include "server/scene/compile_shape.h"

#include <absl/strings/str_cat.h>

#include "proto/rpc/protocol.h"

namespace spindrift::server {
namespace {

using Numbers = google::protobuf::RepeatedField<double>;
using wire::ScenePath;

absl::Status CheckScale(const Vec3d& scale, const Track& earlier, const ScenePath& path) {
  if (Smallest(Abs(scale)) < 1e-9) return path.Error("must not be zero");
  if (!earlier.keys.empty() && Smallest(Times(scale, earlier.keys.back().value)) < 0) {
    return path.Error("must not change sign between keys, which would take it through zero");
  }
  return absl::OkStatus();
}

absl::Status AddKey(Track& track, double time, const Numbers& values, const ScenePath& key) {
  if (values.empty()) return absl::OkStatus();
  if (!track.keys.empty() && !(time - track.keys.back().time > 1e-9)) {
    return key.Error("must come later than the key before it");
  }
  track.keys.push_back({time, ToVector(values)});
  return absl::OkStatus();
}

Shape Axial(Primitive::Kind kind, const v1::AxialShape& shape, Motion motion) {
  return {{kind, {shape.radius(), shape.height() / 2, shape.radius()}},
          ToVector(shape.center()),
          ToVector(shape.axis(), Axis(1)),
          std::move(motion)};
}

}  // namespace

Vec3d ToVector(const Numbers& values, const Vec3d& fallback) {
  if (values.empty()) return fallback;
  if (values.size() == 1) return {values[0], values[0], values[0]};
  return {values[0], values[1], values[2]};
}

absl::StatusOr<IndexedMesh> LoadMesh(const v1::MeshShape& shape, const AssetStore& assets,
                                     const ScenePath& path) {
  if (!shape.has_asset()) {
    return path.Error(shape.has_file() ? "needs \"asset\": the server opens no file itself"
                                       : "needs \"file\"");
  }
  const auto file = assets.Find(shape.asset());
  if (!file.ok()) return path.Error(absl::StrCat("is missing: ", file.status().message()));
  v1::TriangleMesh message;
  {
    ASSIGN_OR_RETURN(const std::string bytes, wire::ReadFile(*file, wire::kMostAssetBytes));
    if (!message.ParseFromString(bytes) || message.vertices_size() % 3 != 0 ||
        message.triangles_size() % 3 != 0) {
      return path.Error("has an asset that is not a TriangleMesh");
    }
  }
  // Vertices are numbered by first use, as the client's readers number them. An exported mesh then
  // reads back the same, whoever made the asset.
  IndexedMesh mesh;
  std::vector<int32_t> numbers(message.vertices_size() / 3, -1);
  mesh.faces.resize(message.triangles_size() / 3);
  for (int i = 0; i < message.triangles_size(); ++i) {
    if (message.triangles(i) >= numbers.size()) {
      return path.Error(absl::StrCat("has a triangle, number ", i / 3, ", with no such vertex"));
    }
    const auto vertex = static_cast<int>(message.triangles(i));
    if (numbers[vertex] < 0) {
      numbers[vertex] = static_cast<int32_t>(mesh.vertices.size());
      mesh.vertices.push_back({message.vertices(3 * vertex), message.vertices(3 * vertex + 1),
                               message.vertices(3 * vertex + 2)});
      if (!(Length(mesh.vertices.back()) < 1e12)) {
        return path.Error(absl::StrCat("has a vertex, number ", vertex, ", that is not finite"));
      }
    }
    mesh.faces[i / 3][i % 3] = numbers[vertex];
  }
  return mesh;
}

absl::StatusOr<Motion> CompileMotion(const v1::Scene& scene, const v1::Transform& transform,
                                     const ScenePath& path) {
  Motion motion{{}, {}, {}, ToVector(transform.pivot())};
  const Vec3d scale = ToVector(transform.scale(), {1, 1, 1});
  RETURN_IF_ERROR(CheckScale(scale, {}, path.Field("scale")));
  for (int i = 0; i < transform.keys_size(); ++i) {
    const v1::TransformKey& key = transform.keys(i);
    const ScenePath place = path.Field("keys").Element(i);
    const double time = TimeOf(scene, key);
    if (!key.scale().empty()) {
      RETURN_IF_ERROR(CheckScale(ToVector(key.scale()), motion.scale, place.Field("scale")));
    } else if (key.rotate().empty() && key.translate().empty()) {
      return place.Error("needs one of scale, rotate and translate");
    }
    RETURN_IF_ERROR(AddKey(motion.scale, time, key.scale(), place));
    RETURN_IF_ERROR(AddKey(motion.degrees, time, key.rotate(), place));
    RETURN_IF_ERROR(AddKey(motion.translation, time, key.translate(), place));
  }
  const auto unless_keyed = [](Track& track, const Vec3d& value) {
    if (track.keys.empty()) track.keys.push_back({0, value});
  };
  unless_keyed(motion.scale, scale);
  unless_keyed(motion.degrees, ToVector(transform.rotate()));
  unless_keyed(motion.translation, ToVector(transform.translate()));
  return motion;
}

absl::StatusOr<Shape> CompileShape(const v1::Scene& scene, const v1::Shape& shape,
                                   const v1::Transform& transform, const AssetStore& assets,
                                   const ScenePath& owner, const char* key) {
  using Kind = Primitive::Kind;
  ASSIGN_OR_RETURN(Motion motion, CompileMotion(scene, transform, owner.Field("transform")));
  const ScenePath path = owner.Field(key);
  switch (shape.kind_case()) {
    case v1::Shape::kBox: {
      const Bounds box{ToVector(shape.box().min()), ToVector(shape.box().max())};
      if (Smallest(box.size()) <= 0) {
        return path.Field("box").Field("max").Error("must be above min in x, y and z");
      }
      return Shape({Kind::kBox, box.size() / 2}, box.centre(), Axis(1), std::move(motion));
    }
    case v1::Shape::kSphere: {
      const double radius = shape.sphere().radius();
      return Shape({Kind::kCapsule, {radius, 0, radius}}, ToVector(shape.sphere().center()),
                   Axis(1), std::move(motion));
    }
    case v1::Shape::kCapsule:
      return Axial(Kind::kCapsule, shape.capsule(), std::move(motion));
    case v1::Shape::kCylinder:
      return Axial(Kind::kCylinder, shape.cylinder(), std::move(motion));
    case v1::Shape::kCone:
      return Axial(Kind::kCone, shape.cone(), std::move(motion));
    case v1::Shape::kPlane:
      return Shape({Kind::kHalfSpace}, ToVector(shape.plane().point()),
                   ToVector(shape.plane().normal(), Axis(1)), std::move(motion));
    case v1::Shape::kMesh: {
      ASSIGN_OR_RETURN(IndexedMesh mesh, LoadMesh(shape.mesh(), assets, path.Field("mesh")));
      Shape result(std::move(mesh), std::move(motion));
      if (result.mesh()->triangles().empty()) {
        return path.Field("mesh").Error("has no triangle with an area");
      }
      return result;
    }
    case v1::Shape::KIND_NOT_SET:
      break;
  }
  return path.Error("needs a kind");
}

}  // namespace spindrift::server
