// Rays, sweeps and overlaps among the rigid bodies and the colliders at one frame. Host code, and
// immutable once made.
#pragma once

#include "gpu/collider/place_collider.h"
#include "gpu/model/model.h"
#include "gpu/rigid/patch.h"

namespace spindrift {

struct QueryHit {
  // Of a body, or both -1.
  int64_t id = -1;
  int32_t object = -1;
  int32_t collider = -1;
  // How far a sweep went, or an overlap's gap.
  double distance = kFar;
  // On the surface that was met, and out of it.
  Vec3d position = {}, normal = {};
};

class QueryScene {
 public:
  // The model must outlive this. `hidden` lists objects, and colliders as ~ their number.
  QueryScene(const Model& model, const HostParticles& particles, double time,
             std::span<const int32_t> hidden);

  // The first thing that some pieces meet as they move together. A ray is a ball of no size.
  std::optional<QueryHit> Sweep(std::span<const Convex> pieces, const Vec3d& motion) const;
  // The deepest for each body, and then for each collider.
  std::vector<QueryHit> Overlaps(std::span<const Convex> pieces, double margin) const;

 private:
  struct Piece {
    Convex convex;
    int64_t id;
    int32_t object;
  };
  struct Scenery {
    const Collider* collider;
    PlacedCollider placed;
    // Of a mesh that deforms, as it is now.
    std::vector<Triangle> triangles;
    std::vector<BvhNode> nodes;
  };

  void AddCollider(const Collider& collider, int32_t number, double time);
  void BuildTree();
  // Calls use(encounter, who it is with) for all that the piece may come within `margin` of.
  template <class Use>
  void Probe(const Convex& piece, const Vec3d& motion, double margin, const Use& use) const;

  std::vector<Piece> pieces_;
  std::vector<Bounds> nodes_;
  std::vector<int32_t> leaves_;
  std::vector<Scenery> scenery_;
};

}  // namespace spindrift
