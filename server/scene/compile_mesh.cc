#include "server/scene/compile_mesh.h"

#include "gpu/geometry/convex/decomposition.h"
#include "gpu/geometry/remesh.h"
#include "gpu/geometry/sampled/surfaces.h"
#include "gpu/math/angle.h"
#include "proto/rpc/protocol.h"
#include "server/scene/compile_shape.h"

namespace spindrift::server {
namespace {

using wire::ScenePath;

constexpr size_t kMaxGridFaces = 32'000'000;

absl::StatusOr<Hull> CompileHull(const v1::MeshShape& shape, const AssetStore& assets,
                                 const ScenePath& path) {
  ASSIGN_OR_RETURN(const IndexedMesh mesh, LoadStillMesh(shape, assets, path));
  std::optional<Hull> hull = HullOf(mesh.vertices);
  if (!hull) return path.Error("is flat, and so has no hull; use it as a mesh");
  return *std::move(hull);
}

absl::StatusOr<IndexedMesh> Decomposed(const v1::Decomposition& shape, const AssetStore& assets,
                                       const ScenePath& path) {
  ASSIGN_OR_RETURN(IndexedMesh source, LoadStillMesh(shape.mesh(), assets, path.Field("mesh")));
  const Mesh mesh(std::move(source));
  IndexedMesh all{.is_watertight = true};
  if (mesh.triangles().empty()) return all;
  for (const Hull& hull :
       Decompose(mesh, shape.most_pieces(), shape.tolerance() * Length(mesh.bounds().size()))) {
    const auto first = static_cast<int32_t>(all.vertices.size());
    all.vertices.insert(all.vertices.end(), hull.mesh.vertices.begin(), hull.mesh.vertices.end());
    for (const auto& [a, b, c] : hull.mesh.faces)
      all.faces.push_back({first + a, first + b, first + c});
  }
  return all;
}

absl::StatusOr<IndexedMesh> LevelSet(const v1::DistanceGrid& shape, const AssetStore& assets,
                                     const ScenePath& path) {
  ASSIGN_OR_RETURN(const SampleArray grid,
                   LoadSamples(shape.samples(), SampleUse::kGrid, assets, path.Field("samples")));
  if (!shape.has_cell()) return path.Error("needs \"cell\"");
  std::optional<IndexedMesh> mesh =
      LevelSetMesh(grid, ToVector(shape.min()), shape.cell(), shape.level(), kMaxGridFaces);
  if (!mesh) return path.Error("has a surface of over 32 million triangles; use a coarser grid");
  if (mesh->faces.empty()) return path.Error("has no sample below its level, and so no inside");
  return *std::move(mesh);
}

absl::StatusOr<IndexedMesh> Terrain(const v1::HeightField& shape, const AssetStore& assets,
                                    const ScenePath& path) {
  const Bounds box{ToVector(shape.min()), ToVector(shape.max())};
  if (box.size().x <= 0 || box.size().y < 0 || box.size().z <= 0) {
    return path.Field("max").Error("must be above min in x and z, and not below it in y");
  }
  ASSIGN_OR_RETURN(const SampleArray heights,
                   LoadSamples(shape.heights(), SampleUse::kImage, assets, path.Field("heights")));
  return HeightFieldMesh(heights, box, shape.detail());
}

absl::StatusOr<IndexedMesh> DepthLayer(const v1::DepthImage& shape, const AssetStore& assets,
                                       const ScenePath& path) {
  ASSIGN_OR_RETURN(const Affine camera, CompileCamera(shape.camera(), path.Field("camera")));
  ASSIGN_OR_RETURN(const SampleArray depths, LoadSamples(shape.depths(), SampleUse::kDepthImage,
                                                         assets, path.Field("depths")));
  const auto [sine, cosine] = SinCosDegrees(shape.camera().fov() / 2);
  IndexedMesh mesh =
      DepthImageMesh(depths, {camera, sine / cosine, shape.thickness(), shape.scale(), shape.far(),
                              shape.edge(), shape.detail()});
  if (mesh.faces.empty()) {
    // A camera may see nothing for a while. A tiny triangle at its eye keeps the collider valid.
    const double tiny = 1e-6 + 1e-9 * Length(camera.offset);
    mesh = {{camera.offset, camera(Axis(0) * tiny), camera(Axis(1) * tiny)}, {{0, 1, 2}}};
  }
  return mesh;
}

// Returns the distance from a primitive's centre to its surface, in multiples of `ray`. The
// bisection halves once for each bit of a double's mantissa.
double RayToSurface(const Primitive& solid, const Vec3d& ray) {
  double inside = 0;
  double outside = 2;
  for (int halving = 0; halving < 52; ++halving) {
    const double middle = (inside + outside) / 2;
    (solid.OutermostFace(ray * middle).distance <= 0 ? inside : outside) = middle;
  }
  return inside;
}

IndexedMesh DisplacedPrimitive(const Shape& base, const v1::Displaced& shape,
                               const SampleArray& map) {
  const Affine placement = base.PoseAt(0).to_world;
  const auto reach = [&](const Vec3d& ray) { return RayToSurface(base.primitive(), ray); };
  IndexedMesh mesh =
      DisplacedMesh({base.LocalBounds().max, reach}, map, shape.height(), shape.detail());
  for (Vec3d& vertex : mesh.vertices) vertex = placement(vertex);
  return mesh;
}

IndexedMesh DisplacedHull(const Hull& hull, const v1::Displaced& shape, const SampleArray& map) {
  Bounds bounds;
  for (const Vec3d& vertex : hull.mesh.vertices) bounds.Include(vertex);
  Affine placement;
  placement.offset = hull.Centre();
  const auto reach = [&](const Vec3d& ray) { return hull.RayExit(placement.offset, ray); };
  IndexedMesh mesh = DisplacedMesh({bounds.size() / 2, reach}, map, shape.height(), shape.detail());
  for (Vec3d& vertex : mesh.vertices) vertex = placement(vertex);
  return mesh;
}

absl::StatusOr<IndexedMesh> Displaced(const v1::Displaced& shape, const AssetStore& assets,
                                      const ScenePath& path) {
  using Kind = Primitive::Kind;
  ASSIGN_OR_RETURN(const SampleArray map,
                   LoadSamples(shape.map(), SampleUse::kImage, assets, path.Field("map")));
  switch (shape.base_case()) {
    case v1::Displaced::kBox: {
      ASSIGN_OR_RETURN(const Shape box, CompileBox(shape.box(), {}, path.Field("box")));
      return DisplacedPrimitive(box, shape, map);
    }
    case v1::Displaced::kSphere:
      return DisplacedPrimitive(CompileSphere(shape.sphere(), {}), shape, map);
    case v1::Displaced::kCapsule:
      return DisplacedPrimitive(CompileAxial(Kind::kCapsule, shape.capsule(), {}), shape, map);
    case v1::Displaced::kCylinder:
      return DisplacedPrimitive(CompileAxial(Kind::kCylinder, shape.cylinder(), {}), shape, map);
    case v1::Displaced::kCone:
      return DisplacedPrimitive(CompileAxial(Kind::kCone, shape.cone(), {}), shape, map);
    case v1::Displaced::kHull: {
      ASSIGN_OR_RETURN(const Hull hull, CompileHull(shape.hull(), assets, path.Field("hull")));
      return DisplacedHull(hull, shape, map);
    }
    case v1::Displaced::BASE_NOT_SET:
      break;
  }
  return path.Error("needs a base");
}

absl::StatusOr<IndexedMesh> CompoundMesh(const v1::Scene& scene, const v1::Compound& compound,
                                         const AssetStore& assets, const ScenePath& path) {
  IndexedMesh all{.is_watertight = true};
  for (int i = 0; i < compound.parts_size(); ++i) {
    const ScenePath part_path = path.Field("parts").Element(i);
    ASSIGN_OR_RETURN(Motion motion, CompileStillMotion(scene, compound.parts(i).transform(),
                                                       part_path.Field("transform")));
    ASSIGN_OR_RETURN(const Shape part,
                     CompileShape(scene, compound.parts(i).shape(), std::move(motion), assets,
                                  part_path.Field("shape")));
    if (!part.bounded())
      return part_path.Field("shape").Error("is a plane, which has no end; use a box");
    RETURN_IF_ERROR(
        CheckStillSolid(part, part_path.Field("shape"), "close its holes, or use its hull"));
    const Pose pose = part.PoseAt(0);
    const IndexedMesh own =
        SurfaceOf(part, pose, Smallest(part.TightBounds(pose).size()) / 10, false);
    double volume = 0;
    for (const Face& face : own.faces)
      volume += Dot(own.TriangleOf(face).Normal(), own.vertices[face[0]] - own.vertices[0]);
    const auto first = static_cast<int32_t>(all.vertices.size());
    all.vertices.insert(all.vertices.end(), own.vertices.begin(), own.vertices.end());
    // A mirroring transform may have reversed the winding.
    for (const auto& [a, b, c] : own.faces)
      all.faces.push_back({first + a, first + (volume < 0 ? c : b), first + (volume < 0 ? b : c)});
    if (all.faces.size() > kMaxGridFaces) return path.Error("has over 32 million triangles");
  }
  return all;
}

absl::StatusOr<IndexedMesh> MakeMesh(const v1::Scene& scene, const v1::Shape& shape,
                                     const AssetStore& assets, const ScenePath& path) {
  switch (shape.kind_case()) {
    case v1::Shape::kCompound:
      return CompoundMesh(scene, shape.compound(), assets, path);
    case v1::Shape::kDecomposition:
      return Decomposed(shape.decomposition(), assets, path);
    case v1::Shape::kDistanceGrid:
      return LevelSet(shape.distance_grid(), assets, path);
    case v1::Shape::kHeightField:
      return Terrain(shape.height_field(), assets, path);
    case v1::Shape::kDisplaced:
      return Displaced(shape.displaced(), assets, path);
    case v1::Shape::kDepthImage:
      return DepthLayer(shape.depth_image(), assets, path);
    case v1::Shape::kHull: {
      ASSIGN_OR_RETURN(Hull hull, CompileHull(shape.hull(), assets, path));
      return std::move(hull.mesh);
    }
    // The callers compile these kinds themselves.
    case v1::Shape::kMesh:
    case v1::Shape::kBox:
    case v1::Shape::kSphere:
    case v1::Shape::kCapsule:
    case v1::Shape::kCylinder:
    case v1::Shape::kCone:
    case v1::Shape::kPlane:
    case v1::Shape::kSheet:
    case v1::Shape::kLine:
    case v1::Shape::KIND_NOT_SET:
      break;
  }
  return absl::InternalError("no mesh is made for " + path.named);
}

}  // namespace

std::vector<Vec3f> ShiftsBetween(const std::vector<Vec3d>& before,
                                 const std::vector<Vec3d>& after) {
  std::vector<Vec3f> shifts(before.size());
  for (size_t i = 0; i < shifts.size(); ++i) shifts[i] = Cast<float>(after[i] - before[i]);
  return shifts;
}

absl::StatusOr<Shape> CompileMeshShape(const v1::Scene& scene, const v1::Shape& shape,
                                       Motion motion, const AssetStore& assets,
                                       const ScenePath& path) {
  const ScenePath kind_path =
      path.Field(v1::Shape::descriptor()->FindFieldByNumber(shape.kind_case())->name());
  IndexedMesh mesh;
  Deformation::Keys later{.seconds_apart = wire::FrameSeconds(scene)};
  if (shape.has_mesh()) {
    ASSIGN_OR_RETURN(MeshAsset asset, MeshAsset::Load(shape.mesh(), assets, kind_path));
    if (std::ssize(asset.mesh.vertices) * shape.mesh().later_assets_size() >
        wire::kMaxKeyedVertices) {
      return kind_path.Error("has vertices times frames over the limit of 200 million");
    }
    int32_t frame = scene.start_frame();
    for (const std::string& name : shape.mesh().later_assets()) {
      ASSIGN_OR_RETURN(const auto vertices, asset.LoadLater(name, ++frame, assets, kind_path));
      later.displacements.push_back(ShiftsBetween(asset.mesh.vertices, vertices));
    }
    mesh = std::move(asset.mesh);
  } else {
    ASSIGN_OR_RETURN(mesh, MakeMesh(scene, shape, assets, kind_path));
  }
  Shape result(std::move(mesh), std::move(motion), std::move(later));
  if (result.mesh()->triangles().empty()) return kind_path.Error("has no triangle with an area");
  return result;
}

}  // namespace spindrift::server
