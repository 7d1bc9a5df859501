// Finds the contact patches between a convex piece and a collider of any kind.
#pragma once

#include "gpu/collider/placed_collider.h"
#include "gpu/model/tuning/rigid.h"
#include "gpu/rigid/patch.h"

namespace spindrift {

class ColliderPatches {
 public:
  struct Workspace {
    PatchWorkspace scratch;
    // The collider as a convex solid, or one of its triangles.
    Convex solid;
    // The patch that is being built, and the patches that are kept.
    ContactPatch patch, patches[kMaxPatches];
  };

  // The piece moves by `motion` in a step of `seconds`. See CollideConvex for the margins.
  SD_INLINE ColliderPatches(const Convex& piece, const PlacedCollider& collider,
                            const Vec3d& motion, double seconds, double base_margin, double margin,
                            Workspace& workspace)
      : piece_(piece),
        collider_(collider),
        motion_(motion),
        seconds_(seconds),
        base_margin_(base_margin),
        margin_(margin),
        scratch_(workspace.scratch),
        solid_(workspace.solid),
        patch_(workspace.patch),
        patches_(workspace.patches) {}

  // Writes the patches to the workspace, and returns how many there are.
  SD_INLINE int Find() {
    const Vec3d local = collider_.start.to_local(piece_.centre());
    const Primitive& primitive = collider_.primitive;
    const Vec3d motion = motion_ - collider_.VelocityAt(local) * seconds_;
    if (collider_.is_mesh) {
      AddMesh(local);
    } else if (collider_.is_container && primitive.OutermostFace(local).distance <= 0) {
      AddInside(motion);
    } else if (primitive.kind == Primitive::Kind::kHalfSpace) {
      CollidePlane(piece_, collider_.start.ToWorld(primitive.OutermostFace(local)), motion, margin_,
                   patch_, scratch_);
      Add(patch_);
    } else {
      const Convex& solid = solid_ = Convex::Of(primitive, collider_.start.to_world);
      CollideConvex(piece_, solid, motion, base_margin_, margin_, patch_, scratch_);
      if (!Grazes(patch_, solid)) Add(patch_);
    }
    return count_;
  }

 private:
  // Merges a patch into a kept one with a similar normal, or else adds it. If there are kMaxPatches
  // already, the one that the piece would reach last is dropped.
  SD_INLINE void Add(ContactPatch& patch, const Vec3d& slide = {}) {
    if (patch.count == 0) return;
    for (int i = 0; i < patch.count && collider_.moves; ++i) {
      const Vec3d local = collider_.start.to_local(patch.points[i].position + patch.impact_offset);
      patch.points[i].collider_velocity = Cast<float>(collider_.VelocityAt(local + slide, slide));
    }
    const auto arrival = [&](const ContactPatch& one) SD_LAMBDA {
      return one.MinGap() / (margin_ + Max(-Dot(motion_, one.normal), 0.0));
    };
    int latest = 0;
    for (int n = 0; n < count_; ++n) {
      ContactPatch& kept = patches_[n];
      if (arrival(kept) > arrival(patches_[latest])) latest = n;
      if (Dot(kept.normal, patch.normal) < kPatchMergeCosine) continue;
      if (patch.MinGap() < kept.MinGap()) kept.normal = patch.normal;
      PatchCandidates& both = scratch_.found;
      both.count = 0;
      for (int i = 0; i < kept.count; ++i) both.Add(kept.points[i]);
      for (int i = 0; i < patch.count; ++i) both.Add(patch.points[i]);
      return ReducePoints(both, margin_, kept);
    }
    if (count_ < kMaxPatches) {
      patches_[count_++] = patch;
    } else if (arrival(patch) < arrival(patches_[latest])) {
      patches_[latest] = patch;
    }
  }

  // Returns one face of a container as seen from inside, where it is nearest to `point`. The
  // distance is kFar if there is no such face.
  SD_INLINE Surface WallNear(int face, const Vec3d& point) const {
    Surface wall{kFar, {}};
    collider_.primitive.Faces(collider_.start.to_local(point), [&](const Surface& each) SD_LAMBDA {
      if (face-- == 0) wall = collider_.start.ToWorld({-each.distance, -each.normal});
    });
    return wall;
  }

  // Adds the patches with a container's walls. A curved face is replaced by its tangent planes
  // wherever the piece is locally nearest to it. Those points are found by hill climbing from the
  // piece's eight corners, and from its direction of motion.
  SD_INLINE void AddInside(const Vec3d& motion) {
    for (int face = 0; WallNear(face, piece_.centre()).distance < kFar; ++face) {
      const bool is_curved = face == 0 && collider_.primitive.has_curved_face();
      for (int start = 0; start < (is_curved ? 9 : 1); ++start) {
        const Vec3d corner = Bounds{{-1, -1, -1}, {1, 1, 1}}.Corner(start);
        Vec3d point = Support(
            piece_, DirectionOr(start < 8 ? piece_.transform.Linear(corner) : motion, Axis(1)));
        const Vec3d ahead = start < 8 ? Vec3d{} : motion;
        if (piece_.is_ball()) point = piece_.centre();
        for (int iteration = 0; is_curved && iteration < kContainerClimbIterations; ++iteration) {
          const Vec3d outwards = -WallNear(face, point + ahead).normal;
          point = CoreSupport(piece_, outwards);
        }
        const Surface wall = WallNear(face, point + ahead);
        CollidePlane(
            piece_,
            {wall.distance + Dot(piece_.centre() - point - ahead, wall.normal), wall.normal},
            motion, margin_, patch_, scratch_);
        Add(patch_);
      }
    }
  }

  SD_INLINE void AddMesh(const Vec3d& from) {
    const Vec3d along = collider_.end.to_local(piece_.centre() + motion_) - from;
    const Bounds own = BoundsOf(piece_.Transformed(collider_.start.to_local, piece_.tables));
    const double padding =
        (margin_ + piece_.radius) / collider_.start.min_scale + collider_.max_displacement;
    const Vec3d pad = Vec3d{1, 1, 1} * padding;
    collider_.field.bvh.Search(
        [&](const Bounds& node) SD_LAMBDA {
          return Bvh::Entry({node.min - (own.max - from) - pad, node.max - (own.min - from) + pad},
                            from, along, 1);
        },
        [&](int32_t i) SD_LAMBDA { AddTriangle(i); });
    if (has_seen_back_face_ && !collider_.is_container &&
        IsInside({collider_.field.bvh, collider_.closed}, from))
      AddDepenetration(from);
  }

  // Replaces the patches with one that pushes the piece out by the shortest way. It is for a piece
  // whose centre is inside a closed mesh.
  SD_INLINE void AddDepenetration(const Vec3d& from) {
    const Bvh& bvh = collider_.field.bvh;
    Vec3d to_surface = {kFar, 0, 0};
    bvh.Search(
        [&](const Bounds& node) SD_LAMBDA {
          return node.DistanceSquared(from) < Dot(to_surface, to_surface)
                     ? node.DistanceSquared(from)
                     : kFar;
        },
        [&](int32_t i) SD_LAMBDA {
          const Vec3d own = bvh[i].Closest(from) - from;
          if (Dot(own, own) < Dot(to_surface, to_surface)) to_surface = own;
        });
    count_ = 0;
    CollidePlane(piece_,
                 collider_.start.ToWorld({-Length(to_surface), DirectionOr(to_surface, Axis(1))}),
                 motion_, margin_, patch_, scratch_);
    Add(patch_);
  }

  // Triangles are two-sided, and the piece stays on the side where its centre is.
  SD_INLINE void AddTriangle(int32_t number) {
    const Bvh& bvh = collider_.field.bvh;
    const Affine& map = collider_.start.to_world;
    const Triangle local = bvh[number];
    const Triangle world = {map(local.a), map(local.b), map(local.c)};
    Vec3d normal = DirectionOr(world.Normal(), {});
    if (normal == Vec3d{}) return;
    if (Dot(piece_.centre() - world.a, normal) < 0) normal = -normal;
    if (collider_.closed[number] != 0 &&
        Dot(collider_.start.to_local(piece_.centre()) - local.a, local.Normal()) < 0)
      has_seen_back_face_ = true;
    const Vec3d deepest = Support(piece_, -normal);
    const Vec3d near = collider_.moves ? collider_.start.to_local(world.Closest(deepest)) : Vec3d{};
    const Vec3d slide = collider_.DisplacementAt(bvh, number, near);
    const Vec3d motion = motion_ - collider_.VelocityAt(near + slide, slide) * seconds_;
    const double height = Dot(deepest - world.a, normal);
    if (height + Min(Dot(motion, normal), 0.0) > margin_) return;

    const Convex& triangle = solid_ = Convex::Of(world);
    Convex& moved = scratch_.moved = piece_;
    auto [separation, fraction] = AdvanceConservatively(
        moved, motion, base_margin_ * kImpactTolerance, margin_,
        [&](const Convex& a, double limit)
            SD_LAMBDA { return FindSeparation(a, triangle, limit, scratch_.polytope); });
    if (!(separation.distance < kFar)) return;
    const double facing = Dot(separation.normal, normal);
    const bool is_exact = facing > kTriangleFaceCosine ||
                          (facing > kTriangleBehindCosine && !IsInternalEdge(separation));
    if (!is_exact) separation = {height + Dot(motion, normal) * fraction, normal};
    FindPatch(moved, triangle, separation, motion * fraction, margin_, is_exact, patch_, scratch_);
    if (!Grazes(patch_, triangle)) Add(patch_, slide);
  }

  // Whether the piece would only graze the solid if it went on. A resting body sinks slightly into
  // a floor, and must not catch on the side of the next slab (a ghost collision).
  SD_INLINE bool Grazes(const ContactPatch& patch, const Convex& solid) const {
    if (patch.count == 0) return true;
    const double gap = patch.MinGap() + Dot(patch.impact_offset, patch.normal);
    Convex& further = scratch_.moved = piece_;
    further.transform.offset +=
        patch.impact_offset - patch.normal * (Max(gap, 0.0) + kGrazeProbeDistance * base_margin_);
    return FindSeparation(further, solid, base_margin_, scratch_.polytope).distance >
           -base_margin_ * kGrazeDepth;
  }

  // Whether the separation is at an internal edge or vertex. An edge or a vertex may push only in a
  // direction in which no triangle extends from it, so a flat floor cannot trip a sliding body,
  // however it is triangulated.
  SD_INLINE bool IsInternalEdge(const Separation& separation) const {
    const Vec3d point =
        collider_.start.to_local(separation.point - separation.normal * separation.distance);
    const Vec3d outwards = DirectionOr(collider_.start.to_world.Transposed(separation.normal), {});
    const double near = base_margin_ * kTriangleWeldDistance / collider_.start.min_scale;
    const Bvh& bvh = collider_.field.bvh;
    bool is_internal = false;
    bvh.Search(
        [&](const Bounds& node) SD_LAMBDA {
          return is_internal || node.DistanceSquared(point) > near * near ? kFar : 0;
        },
        [&](int32_t i) SD_LAMBDA {
          const Triangle triangle = bvh[i];
          const Vec3d closest = triangle.Closest(point);
          if (Length(closest - point) > near) return;
          const auto extends_outwards = [&](const Vec3d& corner) SD_LAMBDA {
            return Dot(corner - closest, outwards) >
                   near + kMinTriangleSlope * Length(corner - closest);
          };
          is_internal = is_internal || extends_outwards(triangle.a) ||
                        extends_outwards(triangle.b) || extends_outwards(triangle.c);
        });
    return is_internal;
  }

  const Convex& piece_;
  const PlacedCollider& collider_;
  Vec3d motion_;
  double seconds_, base_margin_, margin_;
  PatchWorkspace& scratch_;
  Convex& solid_;
  ContactPatch& patch_;
  ContactPatch* patches_;
  int count_ = 0;
  // Whether the piece's centre is behind some triangle of a closed mesh, and so may be inside it.
  bool has_seen_back_face_ = false;
};

}  // namespace spindrift
