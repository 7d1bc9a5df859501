// A primitive or a mesh, with its animated transform. Copies of a Shape share one mesh.
#pragma once

#include <memory>

#include "gpu/geometry/deformation.h"
#include "gpu/geometry/motion.h"
#include "gpu/geometry/pose.h"

namespace spindrift {

class Shape {
 public:
  // The primitive's y axis is rotated onto `axis` and its origin is moved to `centre`. `motion` is
  // applied after that.
  Shape(const Primitive& primitive, const Vec3d& centre, const Vec3d& axis, Motion motion);
  Shape(IndexedMesh mesh, Motion motion, Deformation::Keys later = {});

  // This is null for a primitive. A deforming mesh is returned at its first keyframe.
  const Mesh* mesh() const { return mesh_.get(); }
  // This is null for a shape that does not deform.
  const Deformation* deformation() const { return deformation_.get(); }
  const Primitive& primitive() const { return primitive_; }
  const Motion& motion() const { return motion_; }
  bool bounded() const { return mesh_ || primitive_.is_bounded(); }
  bool has_inside() const { return !mesh_ || mesh_->has_inside(); }

  void set_motion(Motion motion) { motion_ = std::move(motion); }

  Pose PoseAt(double time) const;
  // Returns the minimum of Pose::min_scale over all time.
  double MinScaleEver() const;

  // Returns a box around the shape in its own space. This function, TightBounds and SignedClearance
  // ignore deformation.
  Bounds LocalBounds() const;
  // Returns the tightest box around the posed shape. For a mesh, it visits every triangle.
  Bounds TightBounds(const Pose& pose) const;

  // Returns a conservative signed distance: it is negative inside, and its magnitude never exceeds
  // the true distance to the surface.
  double SignedClearance(const Pose& pose, const Vec3d& point) const;

 private:
  Primitive primitive_;
  std::shared_ptr<const Mesh> mesh_;
  std::shared_ptr<const Deformation> deformation_;
  Affine placement_;
  // The scale that has been applied to a mesh's vertices, so that distances in its own space are in
  // metres.
  Vec3d baked_scale_ = {1, 1, 1};
  Motion motion_;
};

}  // namespace spindrift
