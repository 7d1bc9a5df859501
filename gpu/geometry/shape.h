// A primitive or a mesh, placed in the world over time. Copies share their mesh.
#pragma once

#include <memory>

#include "gpu/geometry/deformation.h"
#include "gpu/geometry/motion.h"
#include "gpu/geometry/pose.h"

namespace spindrift {

class Shape {
 public:
  // The primitive's y axis is turned onto `axis` and its origin moved to `centre`; then `motion`
  // applies.
  Shape(const Primitive& primitive, const Vec3d& centre, const Vec3d& axis, Motion motion);
  Shape(IndexedMesh mesh, Motion motion, Deformation::Keys later = {});

  // Null for a primitive. One that deforms is at its first key.
  const Mesh* mesh() const { return mesh_.get(); }
  // Null for a shape that keeps its form.
  const Deformation* deformation() const { return deformation_.get(); }
  const Primitive& primitive() const { return primitive_; }
  const Motion& motion() const { return motion_; }
  bool bounded() const { return mesh_ || primitive_.kind != Primitive::Kind::kHalfSpace; }
  bool has_inside() const { return !mesh_ || mesh_->has_inside(); }

  void set_motion(Motion motion) { motion_ = std::move(motion); }

  Pose PoseAt(double time) const;
  // The least of Pose::min_scale over all time.
  double MinScaleEver() const;

  // A box around the shape in its own space. This and the two below take no account of deformation.
  Bounds LocalBounds() const;
  // The tightest box around the posed shape. It costs a pass over a mesh's triangles.
  Bounds TightBounds(const Pose& pose) const;

  // Negative inside. Its size never exceeds the true distance to the surface.
  double SignedClearance(const Pose& pose, const Vec3d& point) const;

 private:
  Primitive primitive_;
  std::shared_ptr<const Mesh> mesh_;
  std::shared_ptr<const Deformation> deformation_;
  Affine placement_;
  // The scale that is already in a mesh's vertices, so that its distances are in metres.
  Vec3d baked_scale_ = {1, 1, 1};
  Motion motion_;
};

}  // namespace spindrift
