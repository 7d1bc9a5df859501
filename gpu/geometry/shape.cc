#include "gpu/geometry/shape.h"

namespace spindrift {
namespace {

double MinRatio(const Vec3d& a, const Vec3d& b) {
  return Smallest(Abs(Vec3d{a.x / b.x, a.y / b.y, a.z / b.z}));
}

}  // namespace

Shape::Shape(const Primitive& primitive, const Vec3d& centre, const Vec3d& axis, Motion motion)
    : primitive_(primitive), motion_(std::move(motion)) {
  const Vec3d y = DirectionOr(axis / Largest(Abs(axis)), Axis(1));
  const Vec3d z = DirectionOr(Cross(Axis(Abs(y.x) < 0.9 ? 0 : 1), y), Axis(2));
  placement_ = {Cross(y, z), y, z, centre};
}

Shape::Shape(IndexedMesh mesh, Motion motion, Deformation::Keys later)
    : baked_scale_(motion.scale.At(0)), motion_(std::move(motion)) {
  for (Vec3d& vertex : mesh.vertices) vertex = Times(vertex, baked_scale_);
  if (baked_scale_.x * baked_scale_.y * baked_scale_.z < 0) {
    // A mirroring scale would turn the mesh inside out, so its winding is reversed.
    for (Face& face : mesh.faces) std::swap(face[1], face[2]);
    for (size_t i = 0; i < mesh.uvs.size(); i += 3) std::swap(mesh.uvs[i + 1], mesh.uvs[i + 2]);
  }
  const bool deforms = !later.displacements.empty();
  mesh_ = std::make_shared<const Mesh>(std::move(mesh), deforms);
  for (std::vector<Vec3f>& key : later.displacements) {
    for (Vec3f& displacement : key)
      displacement = Cast<float>(Times(Cast<double>(displacement), baked_scale_));
  }
  if (deforms) deformation_ = std::make_shared<const Deformation>(mesh_, std::move(later));
  placement_ = {Axis(0) / baked_scale_.x, Axis(1) / baked_scale_.y, Axis(2) / baked_scale_.z};
}

Pose Shape::PoseAt(double time) const {
  const Affine to_world = motion_.At(time).After(placement_);
  return {to_world, to_world.Inverse(), MinRatio(motion_.scale.At(time), baked_scale_)};
}

double Shape::MinScaleEver() const {
  double min_scale = kFar;
  for (const Track::Key& key : motion_.scale.keys) {
    min_scale = Min(min_scale, MinRatio(key.value, baked_scale_));
  }
  return min_scale;
}

Bounds Shape::LocalBounds() const { return mesh_ ? mesh_->bounds() : TightBounds(Pose{}); }

Bounds Shape::TightBounds(const Pose& pose) const {
  const Affine& map = pose.to_world;
  if (!mesh_) {
    const auto extents = [&](double sign) {
      return Vec3d{primitive_.Extent(map.Transposed(Axis(0) * sign)),
                   primitive_.Extent(map.Transposed(Axis(1) * sign)),
                   primitive_.Extent(map.Transposed(Axis(2) * sign))};
    };
    return {map.offset - extents(-1), map.offset + extents(1)};
  }
  Bounds bounds;
  for (const Triangle& triangle : mesh_->triangles()) {
    for (const Vec3d& corner : {triangle.a, triangle.b, triangle.c}) bounds.Include(map(corner));
  }
  return bounds;
}

double Shape::SignedClearance(const Pose& pose, const Vec3d& point) const {
  const Vec3d local = pose.to_local(point);
  if (!mesh_) return pose.ToWorld(primitive_.Nearest(local)).distance;
  const double distance = mesh_->bvh().Distance(local, kFar) * pose.min_scale;
  return mesh_->has_inside() && mesh_->Contains(local) ? -distance : distance;
}

}  // namespace spindrift
