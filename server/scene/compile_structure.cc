#include "server/scene/compile_structure.h"

#include <cmath>

#include <absl/strings/str_format.h>

#include "gpu/deformable/cloth/fabric.h"
#include "gpu/deformable/quads/quads.h"
#include "gpu/deformable/soft_body/voxelise.h"
#include "gpu/geometry/remesh.h"
#include "gpu/model/tuning/deformable.h"
#include "server/scene/compile_copies.h"

namespace spindrift::server {
namespace {

using wire::ScenePath;

constexpr double kMaxStructureParticles = 4e6;
// Offsets within a soft body, a quad, a balloon or a tether must fit in a word; see LowWords.
constexpr double kMaxSpacingsAcross = 800;

class StructureBuilder {
 public:
  StructureBuilder(const SceneIndex& index, const v1::Object& source, const AssetStore& assets,
                   const ScenePath& path)
      : index_(index),
        scene_(index.scene()),
        source_(source),
        assets_(assets),
        path_(path),
        spacing_(scene_.spacing()),
        start_(-scene_.preroll()) {}

  absl::Status Build(Object& object) {
    RETURN_IF_ERROR(CheckKeys());
    RETURN_IF_ERROR(MakeCopies());
    for (const Motion& motion : motions_) RETURN_IF_ERROR(AddCopy(motion, object));
    if (source_.has_quads() && index_.quads_need_rims()) AddRims(structure_, spacing_);
    for (int i = 0; i < source_.pins_size(); ++i)
      RETURN_IF_ERROR(AddPin(source_.pins(i), path_.Field("pins").Element(i)));
    RETURN_IF_ERROR(Tether());
    if (structure_.is_emitted) object.shapes.clear();
    if (!structure_.is_emitted && !structure_.faces.empty() && index_.has_filled_shape()) {
      IndexedMesh outline{structure_.rest};
      for (const Structure::Face& face : structure_.faces)
        ForEachTriangle(face.corners, [&](int32_t a, int32_t b, int32_t c) {
          outline.faces.push_back({a, b, c});
        });
      object.outline.emplace(std::move(outline), Motion{});
    }
    object.structure = std::make_shared<const Structure>(std::move(structure_));
    return absl::OkStatus();
  }

 private:
  absl::Status CheckKeys() {
    const v1::Shape& shape = source_.shape();
    const ScenePath shape_path = path_.Field("shape");
    if (!source_.has_shape()) return path_.Error("needs \"shape\"");
    if (source_.has_rope() && !shape.has_line())
      return shape_path.Error("must be a line for a rope");
    if (source_.has_quads() && !shape.has_sheet())
      return shape_path.Error("must be a sheet for quads");
    if (source_.has_quads() && !scene_.planar())
      return path_.Field("quads").Error("needs \"planar: true\" in the scene");
    if (source_.has_cloth() && scene_.planar())
      return path_.Field("cloth").Error("cannot be in a planar scene; use quads or a rope");
    if (!source_.transform().keys().empty() && !source_.has_hair())
      return path_.Field("transform")
          .Error("takes no keys here; to move the object, pin it and key the pin");
    RETURN_IF_ERROR(index_.CheckNoNozzle(source_, path_));
    structure_.is_emitted = index_.IsFed(source_);
    if (structure_.is_emitted &&
        (source_.has_copies() || !source_.pins().empty() || source_.has_hair()))
      return path_.Error(
          "is fed by an emitter, which makes one of it for each birth; it cannot have copies or "
          "pins, or be hair");
    return absl::OkStatus();
  }

  absl::Status MakeCopies() {
    Bounds bounds;
    if (source_.has_rope()) {
      for (const auto* end : {&source_.shape().line().from(), &source_.shape().line().to()})
        bounds.Include(ToVector(*end));
    } else {
      ASSIGN_OR_RETURN(shape_,
                       CompileShape(scene_, source_.shape(), source_.transform(), assets_, path_));
      if (!shape_->bounded())
        return path_.Field("shape").Error("is a plane, which has no end; use a sheet");
      if (shape_->deformation() != nullptr && !source_.has_hair())
        return path_.Field("shape").Error("must not be animated here");
      Shape unmoved = *shape_;
      unmoved.set_motion({});
      bounds = unmoved.TightBounds(unmoved.PoseAt(0));
    }
    ASSIGN_OR_RETURN(motions_, CompileCopies(scene_, source_, bounds, path_));
    return absl::OkStatus();
  }

  // Call it before making one copy's particles.
  absl::Status CheckCount(double particles) const {
    const double all = particles * static_cast<double>(motions_.size());
    if (all <= kMaxStructureParticles) return absl::OkStatus();
    return path_.Error(
        absl::StrFormat("would have about %.3g particles, and the limit for one of its kind is 4 "
                        "million; raise spacing",
                        all));
  }

  absl::Status CheckSpan(double metres) const {
    if (metres <= kMaxSpacingsAcross * spacing_) return absl::OkStatus();
    return path_.Field("shape").Error(absl::StrFormat(
        "is %.0f spacings across, and the limit is 800; raise spacing", metres / spacing_));
  }

  absl::Status AddCopy(const Motion& motion, Object& object) {
    const Affine map = motion.At(start_);
    if (!shape_) return AddRope(map);
    Shape shape = *shape_;
    shape.set_motion(motion);
    if (source_.has_hair()) return AddHair(shape);
    if (source_.has_shape_matched()) return AddShapeMatched(object.shapes.emplace_back(shape));
    const v1::Cloth& cloth = source_.cloth();
    const FabricSettings fabric{spacing_, cloth.density(), cloth.stretch(),
                                cloth.has_shear() ? cloth.shear() : cloth.stretch() / 50,
                                cloth.bending()};
    if (!source_.shape().has_sheet()) return AddMesh(shape, fabric);

    const v1::Sheet& sheet = source_.shape().sheet();
    const Vec3d origin = map(ToVector(sheet.origin()));
    const Vec3d u = map.Linear(ToVector(sheet.u()));
    const Vec3d v = map.Linear(ToVector(sheet.v()));
    if (source_.has_quads()) {
      if (Abs(u.z) + Abs(v.z) > 1e-6 * (Length(u) + Length(v)))
        return path_.Field("shape").Error("must lie in the plane of x and y");
      RETURN_IF_ERROR(CheckSpan(Length(u) + Length(v)));
      RETURN_IF_ERROR(CheckCount(
          4 + (index_.quads_need_rims() ? 2.5 * (Length(u) + Length(v)) / spacing_ : 0)));
      AddQuad(structure_, origin, u, v, source_.quads().density(), source_.quads().stretch(),
              source_.quads().shear(), spacing_);
      return absl::OkStatus();
    }
    if (cloth.pressure() > 0)
      return path_.Field("cloth")
          .Field("pressure")
          .Error("needs a closed shape, and a sheet is open");
    RETURN_IF_ERROR(CheckCount((Length(u) / spacing_ + 1) * (Length(v) / spacing_ + 1)));
    AddSheet(structure_, fabric, origin, u, v);
    return absl::OkStatus();
  }

  absl::Status AddMesh(const Shape& shape, const FabricSettings& fabric) {
    const Pose pose = shape.PoseAt(start_);
    const Bounds bounds = shape.TightBounds(pose);
    if (shape.mesh() == nullptr)
      RETURN_IF_ERROR(CheckCount(6 * std::pow(Largest(bounds.size()) / spacing_, 2)));
    IndexedMesh mesh = SurfaceOf(shape, pose, spacing_, /*is_uniform=*/true);
    double sides = 0;
    for (const Face& face : mesh.faces)
      sides += Length(mesh.vertices[face[0]] - mesh.vertices[face[1]]) +
               Length(mesh.vertices[face[1]] - mesh.vertices[face[2]]);
    RETURN_IF_ERROR(CheckCount(2 * AreaOf(mesh) / (spacing_ * spacing_) + sides / spacing_ / 4));
    if (source_.cloth().pressure() > 0) {
      if (!IsClosed(mesh))
        return path_.Field("cloth")
            .Field("pressure")
            .Error(
                "needs a closed shape, and this mesh has holes, or edges where its faces do not "
                "pair up");
      RETURN_IF_ERROR(CheckSpan(Length(bounds.size())));
    }
    AddCloth(structure_, fabric, Subdivided(std::move(mesh), kMaxClothEdge * spacing_));
    return absl::OkStatus();
  }

  template <class Strand>
  FabricSettings FabricSettingsOf(const Strand& strand) {
    structure_.thickness =
        strand.has_thickness() ? strand.thickness() : spacing_ * (source_.has_hair() ? 0.2 : 1);
    return {spacing_, strand.density(), strand.stretch(),
            0,        strand.bending(), structure_.thickness};
  }

  absl::Status AddRope(const Affine& map) {
    Vec3d from = map(ToVector(source_.shape().line().from()));
    Vec3d to = map(ToVector(source_.shape().line().to()));
    if (scene_.planar()) from.z = to.z = 0;
    if (Length(to - from) < spacing_ / 2)
      return path_.Field("shape").Error("is shorter than half a spacing; lower spacing");
    RETURN_IF_ERROR(CheckCount(Length(to - from) / spacing_ + 1));
    AddStrand(structure_, FabricSettingsOf(source_.rope()), from, to);
    ++structure_.parts;
    return absl::OkStatus();
  }

  // Each strand is held at its first two particles, so that it leaves the surface along the normal.
  absl::Status AddHair(const Shape& shape) {
    const v1::Hair& hair = source_.hair();
    if (hair.length() < 1.5 * spacing_)
      return path_.Field("hair").Field("length").Error(
          absl::StrFormat("needs a spacing of %.2g or less", hair.length() / 2));
    RETURN_IF_ERROR(CheckCount(hair.strands() * (hair.length() / spacing_ + 1)));
    structure_.strands = hair.strands();
    structure_.seed = SeedOf(scene_, path_);
    structure_.scalps.push_back(Source::Surface(shape, nullptr));
    const double span = hair.length() / static_cast<double>(SegmentCount(hair.length(), spacing_));
    for (int32_t i = 0; i < hair.strands(); ++i) {
      const int32_t strand = structure_.parts * hair.strands() + i;
      const auto at = [&](double height) {
        return structure_.AnchorPosition({0, Structure::kNoPin, strand, height}, start_, start_);
      };
      structure_.anchors.push_back({structure_.size(), Structure::kNoPin, strand, 0});
      structure_.anchors.push_back({structure_.size() + 1, Structure::kNoPin, strand, span});
      AddStrand(structure_, FabricSettingsOf(hair), at(0), at(hair.length()));
    }
    ++structure_.parts;
    return absl::OkStatus();
  }

  absl::Status AddShapeMatched(const Shape& shape) {
    const v1::ShapeMatched& body = source_.shape_matched();
    const ScenePath shape_path = path_.Field("shape");
    RETURN_IF_ERROR(CheckStillSolid(shape, shape_path, "close its holes, or use its hull"));
    for (const auto& [is_set, key] :
         {std::pair(body.has_cluster(), "cluster"), {body.has_yield(), "yield"}}) {
      if (is_set && !body.has_stiffness())
        return path_.Field("shape_matched")
            .Field(key)
            .Error("is for a soft body, which needs \"stiffness\"");
    }
    const UnrotatedSolid solid(shape, start_, scene_.planar());
    const Vec3d size = Max(solid.bounds.size() / spacing_, {1, 1, 1});
    RETURN_IF_ERROR(CheckSpan(Length(solid.bounds.size())));
    RETURN_IF_ERROR(CheckCount(size.x * size.y * size.z / 2));
    const double thickness = solid.Thickness();
    const int32_t parts = structure_.parts;
    const auto cluster = static_cast<int>(
        Clamp<int64_t>(body.has_cluster() ? RoundToInt(body.cluster() / spacing_) : 2, 1, 1000));
    if (thickness >= 0.95 * spacing_)
      AddShapeMatchedBody(structure_,
                          {spacing_, body.density(), body.stiffness(), cluster, scene_.planar()},
                          solid, shape.PoseAt(start_));
    if (structure_.parts > parts) return absl::OkStatus();
    return shape_path.Error(
        absl::StrFormat("is %.2g m thick, and so too thin for a body at a spacing of %g; a spacing "
                        "of %.2g would do",
                        thickness, spacing_, Min(thickness, spacing_) / 2));
  }

  absl::Status AddPin(const v1::Pin& pin, const ScenePath& pin_path) {
    ASSIGN_OR_RETURN(const Shape shape,
                     CompileShape(scene_, pin.shape(), pin.transform(), assets_, pin_path));
    RETURN_IF_ERROR(CheckStillSolid(shape, pin_path.Field("shape"), "use a box or a sphere"));
    const Pose pose = shape.PoseAt(start_);
    const size_t before = structure_.anchors.size();
    for (int32_t i = 0; i < Min(structure_.size(), structure_.first_hidden); ++i) {
      if (shape.SignedClearance(pose, structure_.rest[i]) <= 1e-6 * spacing_)
        structure_.anchors.push_back({i, static_cast<int32_t>(structure_.pins.size())});
    }
    structure_.pins.push_back({shape.motion(), pin.has_end() ? pin.end() : kFar});
    if (structure_.anchors.size() > before) return absl::OkStatus();
    return pin_path.Field("shape").Error(
        "holds none of the object's particles; move it or make it larger. The object's transform "
        "does not apply to it");
  }

  absl::Status Tether() {
    const auto add = [&](const char* key, const auto& material) {
      if (!material.has_tethers()) return absl::OkStatus();
      const ScenePath tethers_path = path_.Field(key).Field("tethers");
      if (structure_.anchors.empty()) return tethers_path.Error("need pins to be tied to");
      if (material.has_tear())
        return tethers_path.Error("would hold what has torn off; use them or \"tear\", not both");
      AddTethers(structure_, material.tethers(), kMaxSpacingsAcross * spacing_);
      return absl::OkStatus();
    };
    RETURN_IF_ERROR(add("cloth", source_.cloth()));
    RETURN_IF_ERROR(add("hair", source_.hair()));
    return add("rope", source_.rope());
  }

  const SceneIndex& index_;
  const v1::Scene& scene_;
  const v1::Object& source_;
  const AssetStore& assets_;
  const ScenePath& path_;
  double spacing_, start_;
  // Absent for a line.
  std::optional<Shape> shape_;
  std::vector<Motion> motions_;
  Structure structure_;
};

}  // namespace

absl::Status CompileStructure(const SceneIndex& index, const v1::Object& source,
                              const AssetStore& assets, const ScenePath& path, Object& object) {
  return StructureBuilder(index, source, assets, path).Build(object);
}

}  // namespace spindrift::server
