#include "gpu/simulation/seed_region.h"

#include "gpu/device/interrupt.h"
#include "gpu/model/tuning/flip.h"

namespace spindrift {
namespace {

// A shape's clearance is at least its distance divided by the anisotropy of its scale. Up to this
// anisotropy, the shape is left out of the regions that are too far away to be affected by it.
constexpr double kMaxAnisotropy = 2;

// Whether one of an object's shapes is a rigid body that the liquid's particles pass through.
bool IsSmallBody(const Model& model, int object, size_t copy) {
  if (!model.objects[object].is_rigid_body()) return false;
  const RigidModel& rigid = *model.rigid;
  return rigid.library.shapes[rigid.seeds[rigid.objects[object].first_id + copy].shape].is_small !=
         0;
}

}  // namespace

Bounds LatticeBounds(const Model& model, const Shape& shape) {
  Bounds bounds = shape.TightBounds(shape.PoseAt(-model.preroll_seconds));
  // A planar scene has one layer of seeds, at z = 0.
  if (model.is_planar) bounds.min.z = -(bounds.max.z = model.scale.spacing / 2);
  return bounds;
}

double SeedRegion::Depth(const Vec3d& point) const {
  const double depth = ShapeDepth(point);
  return depth <= 0 ? depth : Min(depth, ObstacleClearance(point));
}

double SeedRegion::ObstacleClearance(const Vec3d& point) const {
  double depth = kFar;
  for (const PosedShape& solid : solids_) depth = Min(depth, solid.Clearance(point) - solid.margin);
  for (const PosedShape& sheet : sheets_)
    depth = Min(depth, Abs(sheet.Clearance(point)) - sheet.margin);
  double outside_all = containers_.empty() ? -kFar : kFar;
  for (const PosedShape& container : containers_) {
    const double clearance = container.Clearance(point);
    outside_all = Min(outside_all, clearance);
    depth = Min(depth, Abs(clearance) - container.margin);
  }
  return Min(depth, -outside_all);
}

SeedRegion::PosedShape SeedRegions::Posed(const Shape& shape, double margin_spacings) const {
  return {&shape, shape.PoseAt(-model_.preroll_seconds), margin_spacings * model_.scale.spacing};
}

void SeedRegions::BuildTrees() {
  std::vector<Bounds> copy_boxes;
  std::vector<Bounds> obstacle_boxes;
  const auto add_obstacle = [&](const Item& item) {
    const Pose pose = item.shape->PoseAt(-model_.preroll_seconds);
    const Affine& axes = pose.to_world;
    const double max_scale = Length(Vec3d{Length(axes.x), Length(axes.y), Length(axes.z)});
    if (!item.shape->bounded() || max_scale > kMaxAnisotropy * pose.min_scale)
      return everywhere_.push_back(item);
    obstacles_.push_back(item);
    obstacle_boxes.push_back(item.shape->TightBounds(pose));
  };
  for (int i = 0; i < std::ssize(model_.objects); ++i) {
    const Object& object = model_.objects[i];
    if (object.outline) add_obstacle({&*object.outline, i});
    for (size_t copy = 0; copy < object.shapes.size(); ++copy) {
      PollInterrupt();
      copies_.push_back({&object.shapes[copy], i, copy});
      copy_boxes.push_back(LatticeBounds(model_, object.shapes[copy]));
    }
  }
  for (const Collider& collider : model_.colliders) {
    if (collider.container() && collider.shape().has_inside()) {
      containers_.push_back(Posed(collider.shape(), kSeedColliderMargin));
    } else {
      add_obstacle({&collider.shape()});
    }
  }
  copy_tree_.emplace(std::move(copy_boxes));
  obstacle_tree_.emplace(std::move(obstacle_boxes));
}

void SeedRegions::AddObstacle(const Item& item, int object, SeedRegion& region) const {
  if (!item.object) {
    region.solids_.push_back(Posed(*item.shape, kSeedColliderMargin));
  } else if (!model_.objects[object].Ignores(model_.objects[*item.object])) {
    region.sheets_.push_back(Posed(*item.shape, kSeedClothMargin));
  }
}

SeedRegion SeedRegions::Of(int object, size_t copy) {
  PollInterrupt();
  if (!copy_tree_) BuildTrees();
  const Object& own = model_.objects[object];
  const double spacing = model_.scale.spacing;
  SeedRegion region;
  region.own_ = Posed(own.shapes[copy], kSeedShapeMargin);
  region.bounds_ = LatticeBounds(model_, own.shapes[copy]);
  region.containers_ = containers_;
  copy_tree_->ForEachNear(region.bounds_, spacing, [&](int32_t number) {
    const Item& item = copies_[number];
    const int index = item.object.value();
    const Object& other = model_.objects[index];
    const bool is_solid = other.structure || other.is_rigid_body();
    if ((index != object && own.Ignores(other)) ||
        (!is_solid && std::pair(index, item.copy) >= std::pair(object, copy)))
      return;
    if (own.is_liquid() && IsSmallBody(model_, index, item.copy)) return;
    region.solids_.push_back(Posed(*item.shape, is_solid && own.material.is_on_grid
                                                    ? kFlipSeedMargin
                                                : other.is_rigid_body() ? kSeedRigidMargin
                                                : is_solid              ? kSeedStructureMargin
                                                                        : -kSeedShapeMargin));
  });
  // No point of a shape is deeper than the shape is large, so obstacles farther away than that
  // cannot change Depth.
  const Bounds whole = own.shapes[copy].TightBounds(region.own_.pose);
  obstacle_tree_->ForEachNear(
      whole, kMaxAnisotropy * (Length(whole.size()) + 2 * spacing),
      [&](int32_t number) { AddObstacle(obstacles_[number], object, region); });
  for (const Item& item : everywhere_) AddObstacle(item, object, region);
  return region;
}

}  // namespace spindrift
