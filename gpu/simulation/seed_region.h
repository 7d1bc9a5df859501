// Where an object may have particles at the start, among the other objects and the colliders.
#pragma once

#include <optional>

#include "gpu/geometry/aabb_tree.h"
#include "gpu/model/model.h"

namespace spindrift {

// The box of the lattice that fills a shape.
Bounds LatticeBounds(const Model& model, const Shape& shape);

// For one copy of an object.
class SeedRegion {
 public:
  const Bounds& bounds() const { return bounds_; }
  // Positive in the region. The sign stays the same within that distance of `point`.
  double Depth(const Vec3d& point) const;
  // The same, whatever the object's own shape. It holds for points in that shape.
  double Room(const Vec3d& point) const;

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

// Gives each region only the shapes that are near it, so that seeding is not quadratic in them.
class SeedRegions {
 public:
  // `model` must outlive it.
  explicit SeedRegions(const Model& model) : model_(model) {}

  SeedRegion Of(int object, size_t copy);

 private:
  // A copy of an object, a cloth's outline, or with no `object` a collider.
  struct Item {
    const Shape* shape;
    std::optional<int> object;
    size_t copy = 0;
  };

  // At the first need, since a scene may fill nothing.
  void Index();
  SeedRegion::PosedShape Posed(const Shape& shape, double margin_spacings) const;
  void AddObstacle(const Item& item, int object, SeedRegion& region) const;

  const Model& model_;
  // Obstacles are outlines and colliders. Those that are endless or unevenly scaled are everywhere.
  std::vector<Item> copies_, obstacles_, everywhere_;
  std::vector<SeedRegion::PosedShape> containers_;
  std::optional<AabbTree> copy_tree_, obstacle_tree_;
};

}  // namespace spindrift
