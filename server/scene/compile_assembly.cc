#include "server/scene/compile_assembly.h"

#include "gpu/geometry/convex/decomposition.h"
#include "server/scene/load_asset.h"

namespace spindrift::server {
namespace {

using wire::ScenePath;

constexpr size_t kMaxParts = 4096;

class Assembler {
 public:
  Assembler(const v1::Scene& scene, const AssetStore& assets, BodyShapeLibrary& library)
      : scene_(scene), assets_(assets), library_(library) {}

  Assembly assembly;

  absl::Status Add(const v1::Shape& source, const Affine& map, const ScenePath& path) {
    if (assembly.parts.size() >= kMaxParts)
      return path.Error("is over the limit of 4096 convex parts in a body");
    if (source.has_compound())
      return AddCompound(source.compound(), map, path.Field("compound").Field("parts"));
    if (source.has_decomposition()) {
      const v1::Decomposition& settings = source.decomposition();
      ASSIGN_OR_RETURN(IndexedMesh mesh, LoadStillMesh(settings.mesh(), assets_,
                                                       path.Field("decomposition").Field("mesh")));
      return AddMesh(Mesh(std::move(mesh)), settings, map, path);
    }
    ASSIGN_OR_RETURN(const Shape shape, CompileShape(scene_, source, Motion{}, assets_, path));
    if (!shape.bounded()) return path.Error("is a plane, which has no end; use a box");
    if (shape.deformation() != nullptr)
      return path.Error("must not be animated here; use a ragdoll");
    if (shape.mesh() != nullptr) {
      v1::Decomposition settings;
      if (source.has_hull()) settings.set_most_pieces(1);
      return AddMesh(*shape.mesh(), settings, map, path);
    }
    const Affine placed = map.After(shape.PoseAt(0).to_world);
    assembly.parts.push_back({{}, shape.primitive(), placed});
    assembly.moments += Moments::Of(shape.primitive()).Transformed(placed);
    return absl::OkStatus();
  }

 private:
  absl::Status AddCompound(const v1::Compound& compound, const Affine& map, const ScenePath& path) {
    for (int i = 0; i < compound.parts_size(); ++i) {
      const v1::Compound::Part& part = compound.parts(i);
      ASSIGN_OR_RETURN(const Motion motion, CompileStillMotion(scene_, part.transform(),
                                                               path.Element(i).Field("transform")));
      RETURN_IF_ERROR(Add(part.shape(), map.After(motion.At(0)), path.Element(i).Field("shape")));
    }
    return absl::OkStatus();
  }

  // The mass properties come from the mesh if it is closed, and otherwise from its hulls.
  absl::Status AddMesh(const Mesh& mesh, const v1::Decomposition& settings, const Affine& map,
                       const ScenePath& path) {
    std::optional<Hull> whole =
        mesh.triangles().empty() ? std::nullopt : HullOf(mesh.source().vertices);
    if (!whole) return path.Error("is flat, and a rigid body needs a volume; use a thin box");
    std::vector<Hull> hulls = settings.most_pieces() == 1
                                  ? std::vector{*std::move(whole)}
                                  : Decompose(mesh, settings.most_pieces(),
                                              settings.tolerance() * Length(mesh.bounds().size()));
    Moments hull_moments;
    for (Hull& hull : hulls) {
      hull_moments += Moments::Of(Mesh(hull.mesh).triangles());
      library_.AddHull(std::move(hull), map, assembly);
    }
    const bool is_closed = mesh.has_inside() && std::ranges::count(mesh.closed(), 0) == 0;
    const Moments own = is_closed ? Moments::Of(mesh.triangles()) : hull_moments;
    assembly.moments +=
        (own.volume > 1e-3 * hull_moments.volume ? own : hull_moments).Transformed(map);
    return absl::OkStatus();
  }

  const v1::Scene& scene_;
  const AssetStore& assets_;
  BodyShapeLibrary& library_;
};

}  // namespace

absl::StatusOr<Assembly> CompileAssembly(const v1::Scene& scene, const v1::Shape& shape,
                                         const AssetStore& assets, const ScenePath& path,
                                         BodyShapeLibrary& library) {
  Assembler assembler(scene, assets, library);
  RETURN_IF_ERROR(assembler.Add(shape, {}, path));
  return std::move(assembler.assembly);
}

}  // namespace spindrift::server
