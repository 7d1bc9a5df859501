// Where a convex piece lies against a collider of any kind.
#pragma once

#include "gpu/collider/placed_collider.h"
#include "gpu/rigid/patch.h"

namespace spindrift {

// A piece in a tight box touches six sides.
inline constexpr int kMaxPatches = 6;

class ColliderPatches {
 public:
  struct Workspace {
    PatchWorkspace finding;
    // The collider, or one of its triangles.
    Convex solid;
    // The one in hand, and those that are kept.
    Patch patch, patches[kMaxPatches];
  };

  // The piece makes `motion` in a step of `seconds`. See MeetConvex for the margins.
  SD_INLINE ColliderPatches(const Convex& piece, const PlacedCollider& collider,
                            const Vec3d& motion, double seconds, double slack, double margin,
                            Workspace& workspace)
      : piece_(piece),
        collider_(collider),
        motion_(motion),
        seconds_(seconds),
        slack_(slack),
        margin_(margin),
        finding_(workspace.finding),
        solid_(workspace.solid),
        patch_(workspace.patch),
        patches_(workspace.patches) {}

  // Leaves them in the workspace, and returns how many there are.
  SD_INLINE int Find() {
    const Vec3d local = collider_.start.to_local(piece_.centre());
    const Primitive& primitive = collider_.primitive;
    const Vec3d motion = motion_ - collider_.VelocityAt(local) * seconds_;
    if (collider_.is_mesh) {
      AddMesh(local);
    } else if (collider_.is_container && primitive.OutermostFace(local).distance <= 0) {
      AddInside(motion);
    } else if (primitive.kind == Primitive::Kind::kHalfSpace) {
      MeetPlane(piece_, collider_.start.ToWorld(primitive.OutermostFace(local)), motion, margin_,
                patch_, finding_);
      Add(patch_);
    } else {
      const Convex& solid = solid_ = Convex::Of(primitive, collider_.start.to_world);
      MeetConvex(piece_, solid, motion, slack_, margin_, patch_, finding_);
      if (!Grazes(patch_, solid)) Add(patch_);
    }
    return count_;
  }

 private:
  // Normals that are nearer than this cosine make one patch.
  static constexpr double kAlike = 0.998;

  // Where all places are taken, the one that would be reached last gives way.
  SD_INLINE void Add(Patch& patch, const Vec3d& slide = {}) {
    if (patch.count == 0) return;
    for (int i = 0; i < patch.count && collider_.moves; ++i) {
      const Vec3d local = collider_.start.to_local(patch.points[i].place + patch.shift);
      patch.points[i].carried = Cast<float>(collider_.VelocityAt(local + slide, slide));
    }
    const auto lateness = [&](const Patch& one) SD_LAMBDA {
      return one.MinGap() / (margin_ + Max(-Dot(motion_, one.normal), 0.0));
    };
    int last = 0;
    for (int n = 0; n < count_; ++n) {
      Patch& kept = patches_[n];
      if (lateness(kept) > lateness(patches_[last])) last = n;
      if (Dot(kept.normal, patch.normal) < kAlike) continue;
      if (patch.MinGap() < kept.MinGap()) kept.normal = patch.normal;
      Candidates& both = finding_.found;
      both.count = 0;
      for (int i = 0; i < kept.count; ++i) both.Add(kept.points[i]);
      for (int i = 0; i < patch.count; ++i) both.Add(patch.points[i]);
      return Thin(both, margin_, kept);
    }
    if (count_ < kMaxPatches) {
      patches_[count_++] = patch;
    } else if (lateness(patch) < lateness(patches_[last])) {
      patches_[last] = patch;
    }
  }

  // A container's face, from within, at the place that is nearest to a point.
  SD_INLINE Surface WallNear(int face, const Vec3d& point) const {
    Surface wall{kFar, {}};
    collider_.primitive.Faces(collider_.start.to_local(point), [&](const Surface& each) SD_LAMBDA {
      if (face-- == 0) wall = collider_.start.ToWorld({-each.distance, -each.normal});
    });
    return wall;
  }

  // A curved face is its tangent planes wherever the piece is locally nearest to it. Those places
  // are found by climbing from the piece's corners, and from where it is going.
  SD_INLINE void AddInside(const Vec3d& motion) {
    for (int face = 0; WallNear(face, piece_.centre()).distance < kFar; ++face) {
      const bool is_curved = face == 0 && collider_.primitive.has_curved_face();
      for (int start = 0; start < (is_curved ? 9 : 1); ++start) {
        const Vec3d corner = Bounds{{-1, -1, -1}, {1, 1, 1}}.Corner(start);
        Vec3d point =
            Support(piece_, DirectionOr(start < 8 ? piece_.place.Linear(corner) : motion, Axis(1)));
        const Vec3d ahead = start < 8 ? Vec3d{} : motion;
        if (piece_.is_ball()) point = piece_.centre();
        for (int climb = 0; is_curved && climb < 4; ++climb) {
          const Vec3d outwards = -WallNear(face, point + ahead).normal;
          point = CoreSupport(piece_, outwards);
        }
        const Surface wall = WallNear(face, point + ahead);
        MeetPlane(piece_,
                  {wall.distance + Dot(piece_.centre() - point - ahead, wall.normal), wall.normal},
                  motion, margin_, patch_, finding_);
        Add(patch_);
      }
    }
  }

  SD_INLINE void AddMesh(const Vec3d& from) {
    const Vec3d along = collider_.end.to_local(piece_.centre() + motion_) - from;
    const Bounds own = BoundsOf(piece_.Moved(collider_.start.to_local, piece_.tables));
    const double around =
        (margin_ + piece_.radius) / collider_.start.min_scale + collider_.max_slide;
    const Vec3d pad = Vec3d{1, 1, 1} * around;
    collider_.field.bvh.Search(
        [&](const Bounds& node) SD_LAMBDA {
          return Bvh::Entry({node.min - (own.max - from) - pad, node.max - (own.min - from) + pad},
                            from, along, 1);
        },
        [&](int32_t i) SD_LAMBDA { AddTriangle(i); });
    if (has_seen_back_ && !collider_.is_container &&
        IsInside({collider_.field.bvh, collider_.closed}, from))
      Emerge(from);
  }

  // A piece whose centre is within a closed mesh leaves it by the nearest way.
  SD_INLINE void Emerge(const Vec3d& from) {
    const Bvh& bvh = collider_.field.bvh;
    Vec3d way = {kFar, 0, 0};
    bvh.Search(
        [&](const Bounds& node) SD_LAMBDA {
          return node.DistanceSquared(from) < Dot(way, way) ? node.DistanceSquared(from) : kFar;
        },
        [&](int32_t i) SD_LAMBDA {
          const Vec3d own = bvh[i].Closest(from) - from;
          if (Dot(own, own) < Dot(way, way)) way = own;
        });
    count_ = 0;
    MeetPlane(piece_, collider_.start.ToWorld({-Length(way), DirectionOr(way, Axis(1))}), motion_,
              margin_, patch_, finding_);
    Add(patch_);
  }

  // Each has two sides, and the piece stays on the one where its centre is.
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
      has_seen_back_ = true;
    const Vec3d lowest = Support(piece_, -normal);
    const Vec3d near = collider_.moves ? collider_.start.to_local(world.Closest(lowest)) : Vec3d{};
    const Vec3d slide = collider_.SlideOf(bvh, number, near);
    const Vec3d motion = motion_ - collider_.VelocityAt(near + slide, slide) * seconds_;
    const double height = Dot(lowest - world.a, normal);
    if (height + Min(Dot(motion, normal), 0.0) > margin_) return;

    const Convex& triangle = solid_ = Convex::Of(world);
    Convex& moved = finding_.moved = piece_;
    auto [separation, share] =
        Approach(moved, motion, slack_ / 8, margin_, [&](const Convex& a, double limit) SD_LAMBDA {
          return Separate(a, triangle, limit, finding_.polytope);
        });
    if (!(separation.distance < kFar)) return;
    const double facing = Dot(separation.normal, normal);
    const bool is_sure = facing > 1 - 1e-9 || (facing > -0.2 && !IsInnerEdge(separation));
    if (!is_sure) separation = {height + Dot(motion, normal) * share, normal};
    FindPatch(moved, triangle, separation, motion * share, margin_, is_sure, patch_, finding_);
    if (!Grazes(patch_, triangle)) Add(patch_, slide);
  }

  // Whether the piece, were it to go on, would only shave the solid. A body rests a little into a
  // floor, and must not catch on the side of the next slab.
  SD_INLINE bool Grazes(const Patch& patch, const Convex& solid) const {
    if (patch.count == 0) return true;
    const double gap = patch.MinGap() + Dot(patch.shift, patch.normal);
    Convex& further = finding_.moved = piece_;
    further.place.offset += patch.shift - patch.normal * (Max(gap, 0.0) + 2 * slack_);
    return Separate(further, solid, slack_, finding_.polytope).distance > -slack_ / 2;
  }

  // An edge or a corner may push only in a direction in which no triangle goes on from it. So a
  // flat floor cannot trip what slides on it, however it is cut up.
  SD_INLINE bool IsInnerEdge(const Separation& separation) const {
    const Vec3d point =
        collider_.start.to_local(separation.point - separation.normal * separation.distance);
    const Vec3d outwards = DirectionOr(collider_.start.to_world.Transposed(separation.normal), {});
    const double near = slack_ / 16 / collider_.start.min_scale;
    const Bvh& bvh = collider_.field.bvh;
    bool is_inner = false;
    bvh.Search(
        [&](const Bounds& node)
            SD_LAMBDA { return is_inner || node.DistanceSquared(point) > near * near ? kFar : 0; },
        [&](int32_t i) SD_LAMBDA {
          const Triangle triangle = bvh[i];
          const Vec3d foot = triangle.Closest(point);
          if (Length(foot - point) > near) return;
          const auto rises = [&](const Vec3d& corner) SD_LAMBDA {
            return Dot(corner - foot, outwards) > near + 1e-3 * Length(corner - foot);
          };
          is_inner = is_inner || rises(triangle.a) || rises(triangle.b) || rises(triangle.c);
        });
    return is_inner;
  }

  const Convex& piece_;
  const PlacedCollider& collider_;
  Vec3d motion_;
  double seconds_, slack_, margin_;
  PatchWorkspace& finding_;
  Convex& solid_;
  Patch& patch_;
  Patch* patches_;
  int count_ = 0;
  // Of a closed mesh's triangle.
  bool has_seen_back_ = false;
};

}  // namespace spindrift
