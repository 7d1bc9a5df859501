// A collider in the model: a kinematic shape that particles and bodies cannot pass through. Copies
// of a Collider share one mesh and one distance field.
#pragma once

#include <string>

#include "gpu/geometry/baked_field.h"
#include "gpu/geometry/shape.h"
#include "gpu/model/collider_response.h"

namespace spindrift {

class Collider {
 public:
  // `range` is the greatest distance from the surface at which it will be queried for walls.
  Collider(std::string name, Shape shape, bool container, ContactMaterial material, double range);

  const std::string& name() const { return name_; }
  const Shape& shape() const { return shape_; }
  bool container() const { return container_; }
  const BakedField& field() const { return *field_; }

  const ContactMaterial& material() const { return material_; }
  const Response& response() const { return response_; }
  // Identifies the shape that an edit gave the collider. It is zero for the shape in the scene.
  uint64_t shape_id() const { return shape_id_; }

  void set_response(const Response& response) { response_ = response; }
  void set_shape_id(uint64_t shape_id) { shape_id_ = shape_id; }
  void set_material(const ContactMaterial& material) { material_ = material; }
  void SetMotion(Motion motion);

  // Estimates the highest speed of any part of the collider between the two times. A plane is
  // unbounded and has no fastest part, so the speed of its origin is used.
  double MaxSpeed(double from, double to) const;

 private:
  void Bake();

  std::string name_;
  Shape shape_;
  bool container_;
  ContactMaterial material_;
  Response response_;
  uint64_t shape_id_ = 0;
  double range_;
  // The distance field covers `range_` as long as the mesh's scale is at least this.
  double min_scale_ = 0;
  std::shared_ptr<const BakedField> field_;
};

// The largest of a pose's three scale factors. The pose's axes must be at right angles.
inline double MaxScale(const Pose& pose) {
  return Largest({Length(pose.to_world.x), Length(pose.to_world.y), Length(pose.to_world.z)});
}

}  // namespace spindrift
