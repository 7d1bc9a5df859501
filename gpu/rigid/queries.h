// Ray casts, shape casts and overlap queries against the rigid bodies and the colliders at one
// frame. Host code. A QueryScene is immutable once it is constructed.
#pragma once

#include "gpu/collider/place_collider.h"
#include "gpu/model/model.h"
#include "gpu/rigid/patch.h"

namespace spindrift {

struct QueryHit {
  static constexpr int32_t kNotHit = -1;

  // A hit has either a body's id and object, or a collider's index. The rest is kNotHit.
  int64_t id = kNotHit;
  int32_t object = kNotHit;
  int32_t collider = kNotHit;
  // How far a sweep went, or an overlap's gap.
  double distance = kFar;
  // The point on the surface that was hit, and the outward normal there.
  Vec3d position = {}, normal = {};
};

class QueryScene {
 public:
  // The model must outlive this object. `hidden` lists what queries ignore: objects by their index,
  // and colliders by the complement (~) of theirs.
  QueryScene(const Model& model, const HostParticles& particles, double time,
             std::span<const int32_t> hidden);

  // Returns the first thing that the pieces hit as they move together. A ray is a ball of radius
  // zero.
  std::optional<QueryHit> Sweep(std::span<const Convex> pieces, const Vec3d& motion) const;
  // Returns the deepest overlap with each body, and then with each collider.
  std::vector<QueryHit> Overlaps(std::span<const Convex> pieces, double margin) const;

 private:
  struct Piece {
    Convex convex;
    int64_t id;
    int32_t object;
  };
  struct QueryCollider {
    const Collider* collider;
    PlacedCollider placed;
    // A deforming mesh's triangles and BVH at this frame. Both are empty for any other collider.
    std::vector<Triangle> triangles;
    std::vector<BvhNode> nodes;
  };

  void AddCollider(const Collider& collider, int32_t number, double time);
  void BuildTree();
  // Calls use(encounter, hit) for everything that the piece may come within `margin` of. The hit
  // only identifies the body or the collider.
  template <class Use>
  void Probe(const Convex& piece, const Vec3d& motion, double margin, const Use& use) const;

  std::vector<Piece> pieces_;
  std::vector<Bounds> nodes_;
  std::vector<int32_t> leaves_;
  std::vector<QueryCollider> colliders_;
};

}  // namespace spindrift
