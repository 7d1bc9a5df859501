// Where an object may have particles at the start, among the other objects and the colliders.
#pragma once

#include <optional>

#include "gpu/geometry/aabb_tree.h"
#include "gpu/model/model.h"

namespace spindrift {

// The box of the lattice that fills a shape.
Bounds LatticeBounds(const Model& model, const Shape& shape);

// The region that one copy of an object fills.
class SeedRegion {
 public:
  const Bounds& bounds() const { return bounds_; }
  // Positive inside the region, and negative outside. The sign stays the same within that distance
  // of `point`.
  double Depth(const Vec3d& point) const;
  // The same as Depth, but it ignores the obstacles.
  double ShapeDepth(const Vec3d& point) const { return -own_.Clearance(point) - own_.margin; }
  // The same as Depth, but it ignores the object's own shape. It is valid for points in that shape.
  double ObstacleClearance(const Vec3d& point) const;

 private:
  friend class SeedRegions;

  struct PosedShape {
    const Shape* shape = nullptr;
    Pose pose;
    // In metres.
    double margin = 0;

    double Clearance(const Vec3d& point) const { return shape->SignedClearance(pose, point); }
  };

  Bounds bounds_;
  PosedShape own_;
  std::vector<PosedShape> solids_, sheets_, containers_;
};

// Gives each region only the shapes that are near it, so that seeding is not quadratic in the
// number of shapes.
class SeedRegions {
 public:
  // `model` must outlive this.
  explicit SeedRegions(const Model& model) : model_(model) {}

  SeedRegion Of(int object, size_t copy);

 private:
  // A copy of an object, a cloth's outline, or a collider, which has no `object`.
  struct Item {
    const Shape* shape;
    std::optional<int> object;
    size_t copy = 0;
  };

  // Builds the AABB trees. It runs on first use, since a scene may have no shape to fill.
  void BuildTrees();
  SeedRegion::PosedShape Posed(const Shape& shape, double margin_spacings) const;
  void AddObstacle(const Item& item, int object, SeedRegion& region) const;

  const Model& model_;
  // Obstacles are outlines and colliders. Those that are unbounded, or whose scale is too
  // anisotropic, go in `everywhere_` and apply to every region.
  std::vector<Item> copies_, obstacles_, everywhere_;
  std::vector<SeedRegion::PosedShape> containers_;
  std::optional<AabbTree> copy_tree_, obstacle_tree_;
};

}  // namespace spindrift
