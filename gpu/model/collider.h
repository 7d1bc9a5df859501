// A collider in the model. Copies share their mesh and its field.
#pragma once

#include <string>

#include "gpu/geometry/baked_field.h"
#include "gpu/geometry/shape.h"
#include "gpu/model/collider_response.h"

namespace spindrift {

class Collider {
 public:
  // `reach` is the farthest from the surface that it will be asked for walls.
  Collider(std::string name, Shape shape, bool container, ContactMaterial material, double reach);

  const std::string& name() const { return name_; }
  const Shape& shape() const { return shape_; }
  bool container() const { return container_; }
  const BakedField& field() const { return *field_; }

  const ContactMaterial& material() const { return material_; }
  const Response& response() const { return response_; }
  // Tells the shapes apart that edits give it. Zero for the scene's own.
  uint64_t edition() const { return edition_; }

  void set_response(const Response& response) { response_ = response; }
  void set_edition(uint64_t edition) { edition_ = edition; }
  void set_material(const ContactMaterial& material) { material_ = material; }
  void SetMotion(Motion motion);

  // About the fastest that any part of it moves between the two times. For a plane, which has no
  // fastest part, that of its origin.
  double TopSpeed(double from, double to) const;

 private:
  void Bake();

  std::string name_;
  Shape shape_;
  bool container_;
  ContactMaterial material_;
  Response response_;
  uint64_t edition_ = 0;
  double reach_;
  // The field serves the mesh down to this scale.
  double min_scale_ = 0;
  std::shared_ptr<const BakedField> field_;
};

// The largest of a pose's three scale factors. The pose's axes must be at right angles.
inline double MaxScale(const Pose& pose) {
  return Largest({Length(pose.to_world.x), Length(pose.to_world.y), Length(pose.to_world.z)});
}

}  // namespace spindrift
