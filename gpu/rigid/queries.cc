#include "gpu/rigid/queries.h"

#include <map>
#include <numeric>

#include "gpu/rigid/collider_patches.h"

namespace spindrift {
namespace {

// Within this many metres a sweep has arrived.
double NearFor(const Vec3d& motion) { return 1e-7 + 1e-9 * Length(motion); }

Encounter Meet(Convex piece, const Convex& other, const Vec3d& motion, double margin) {
  const double near = NearFor(motion);
  Polytope::Workspace workspace;
  return Approach(piece, motion, near, Max(margin, near), [&](const Convex& moved, double limit) {
    return Separate(moved, other, limit, workspace);
  });
}

// A plane, or a container from within. Where the piece is clear of those is convex, so it can be
// bisected.
Encounter MeetFromWithin(const Convex& piece, const PlacedCollider& collider, const Vec3d& motion,
                         double margin) {
  const auto at = [&](double share) {
    Convex moved = piece;
    moved.place.offset += motion * share;
    const Surface face = collider.start.ToWorld(
        collider.primitive.OutermostFace(collider.start.to_local(moved.centre())));
    if (collider.is_container && face.distance > 0)
      return Encounter{{-face.distance, -face.normal, moved.centre()}, share};
    ColliderPatches::Workspace workspace;
    const Patch* patches = workspace.patches;
    const Vec3d still = {};
    const int count =
        ColliderPatches(moved, collider, still, 1, 1e-3, margin + 1e-3, workspace).Find();
    Separation nearest;
    for (const Patch& patch : std::span(patches, count)) {
      for (const Patch::Point& point : std::span(patch.points, patch.count)) {
        if (point.gap < nearest.distance) nearest = {point.gap, patch.normal, point.place};
      }
    }
    return Encounter{nearest, share};
  };
  Encounter clear = at(0);
  if (clear.separation.distance <= 0 || motion == Vec3d{}) return clear;
  Encounter met = at(1);
  if (met.separation.distance > 0) return {};
  for (int halving = 0; halving < 48; ++halving) {
    const Encounter middle = at((clear.share + met.share) / 2);
    (middle.separation.distance > 0 ? clear : met) = middle;
  }
  return met;
}

// The first of its triangles, or the deepest.
Encounter MeetMesh(const Convex& piece, const PlacedCollider& collider, const Bvh& bvh,
                   const Vec3d& motion, double margin) {
  const Pose& pose = collider.start;
  const Vec3d from = pose.to_local(piece.centre());
  const Bounds own = Padded(BoundsOf(piece.Moved(pose.to_local, piece.tables)),
                            (margin + piece.radius + NearFor(motion)) / pose.min_scale);
  Encounter best{{}, 1};
  bvh.Search(
      [&](const Bounds& node) {
        return Bvh::Entry({node.min - (own.max - from), node.max - (own.min - from)}, from,
                          pose.to_local.Linear(motion), best.share);
      },
      [&](int32_t i) {
        const Triangle triangle = {pose.to_world(bvh[i].a), pose.to_world(bvh[i].b),
                                   pose.to_world(bvh[i].c)};
        const Encounter met = Meet(piece, Convex::Of(triangle), motion, margin);
        if (met.separation.distance <= Max(margin, NearFor(motion)) &&
            std::pair(met.share, met.separation.distance) <
                std::pair(best.share, best.separation.distance))
          best = met;
      });
  return best;
}

QueryHit Described(QueryHit hit, const Separation& separation, double distance) {
  hit.distance = distance;
  hit.position = separation.point - separation.normal * separation.distance;
  hit.normal = separation.normal;
  return hit;
}

}  // namespace

QueryScene::QueryScene(const Model& model, const HostParticles& particles, double time,
                       std::span<const int32_t> hidden) {
  for (int64_t i = 0; model.rigid && i < particles.count; ++i) {
    const int32_t object = particles.Get(model.core.object, i);
    if (!model.objects[object].is_rigid_body() || std::ranges::count(hidden, object) > 0) continue;
    const BodyShapeLibrary& library = model.rigid->library;
    const BodyShape& form = library.forms[particles.Get(model.rigid->form, i)];
    const Affine axes = model.PlacementOf(particles, i).axes();
    for (int32_t n = form.first_piece; n < form.end_piece; ++n)
      pieces_.push_back({library.pieces[n].convex.Moved(axes, library.tables()),
                         particles.Get(model.core.id, i), object});
  }
  BuildTree();
  for (int32_t i = 0; i < std::ssize(model.colliders); ++i) {
    if (std::ranges::count(hidden, ~i) == 0) AddCollider(model.colliders[i], i, time);
  }
}

void QueryScene::AddCollider(const Collider& collider, int32_t number, double time) {
  Scenery& own =
      scenery_.emplace_back(Scenery{&collider, PlaceCollider(collider, time, time + 1e-6)});
  own.placed.number = number;
  own.placed.moves = false;
  const Deformation* deformation = collider.shape().deformation();
  if (deformation == nullptr) return;
  // Frames are at keys.
  const Deformation::Span span = deformation->SpanOf(time, time);
  own.triangles = deformation->TrianglesAt(span.key + static_cast<int>(RoundToInt(span.from)));
  own.nodes = collider.shape().mesh()->nodes();
  const std::vector<Bounds> boxes = collider.shape().mesh()->FitNodes(own.triangles);
  for (size_t i = 0; i < boxes.size(); ++i) own.nodes[i].bounds = boxes[i];
}

void QueryScene::BuildTree() {
  const auto count = static_cast<int32_t>(pieces_.size());
  std::vector<Bounds> boxes;
  double size = 0;
  for (const Piece& piece : pieces_)
    size += Length(boxes.emplace_back(BoundsOf(piece.convex)).size());
  std::vector<uint64_t> keys(count);
  leaves_.resize(count);
  for (int32_t i = 0; i < count; ++i)
    KeyBoxes{{boxes.data()}, 4 * count / size, {keys.data()}, {leaves_.data()}}(i);
  std::ranges::stable_sort(leaves_, {}, [&](int32_t i) { return keys[i]; });
  const int32_t first_leaf = BoxTree::FirstLeafFor(count);
  nodes_.resize(4 * first_leaf + 1);
  for (int32_t node = 4 * first_leaf; node >= 0; --node)
    FitNodes{{boxes.data()}, {leaves_.data()}, count, first_leaf, {nodes_.data()}}(node);
}

template <class Use>
void QueryScene::Probe(const Convex& piece, const Vec3d& motion, double margin,
                       const Use& use) const {
  const Bounds own = Padded(BoundsOf(piece), margin + NearFor(motion));
  const Vec3d& from = piece.centre();
  const BoxTree tree = {{nodes_.data()},
                        {leaves_.data()},
                        BoxTree::FirstLeafFor(static_cast<int32_t>(pieces_.size()))};
  tree.Search(
      [&](const Bounds& node) {
        return node.min.x <= node.max.x &&
               Bvh::Entry({node.min - (own.max - from), node.max - (own.min - from)}, from, motion,
                          1) < kFar;
      },
      [&](int32_t i) {
        use(Meet(piece, pieces_[i].convex, motion, margin), {pieces_[i].id, pieces_[i].object});
      });
  for (const Scenery& each : scenery_) {
    const PlacedCollider& placed = each.placed;
    const QueryHit who = {.collider = placed.number};
    const Vec3d local = placed.start.to_local(from);
    if (const Mesh* mesh = each.collider->shape().mesh()) {
      const Bvh bvh =
          each.nodes.empty() ? mesh->bvh() : Bvh{{each.nodes.data()}, {each.triangles.data()}};
      use(MeetMesh(piece, placed, bvh, motion, margin), who);
    } else if (placed.primitive.kind == Primitive::Kind::kHalfSpace ||
               (placed.is_container && placed.primitive.OutermostFace(local).distance <= 0)) {
      PlacedCollider seen = placed;
      seen.is_container =
          placed.is_container && placed.primitive.OutermostFace(local).distance <= 0;
      use(MeetFromWithin(piece, seen, motion, margin), who);
    } else {
      use(Meet(piece, Convex::Of(placed.primitive, placed.start.to_world), motion, margin), who);
    }
  }
}

std::optional<QueryHit> QueryScene::Sweep(std::span<const Convex> pieces,
                                          const Vec3d& motion) const {
  QueryHit first;
  for (const Convex& piece : pieces) {
    Probe(piece, motion, 0, [&](const Encounter& met, const QueryHit& who) {
      const double distance = met.share * Length(motion);
      if (met.separation.distance <= NearFor(motion) &&
          std::pair(distance, who.id) < std::pair(first.distance, first.id))
        first = Described(who, met.separation, distance);
    });
  }
  return first.distance < kFar ? std::optional(first) : std::nullopt;
}

std::vector<QueryHit> QueryScene::Overlaps(std::span<const Convex> pieces, double margin) const {
  std::map<std::pair<int32_t, int64_t>, QueryHit> deepest;
  for (const Convex& piece : pieces) {
    Probe(piece, {}, margin, [&](const Encounter& met, const QueryHit& who) {
      if (met.separation.distance > margin) return;
      QueryHit& kept = deepest[{who.collider, who.id}];
      if (met.separation.distance < kept.distance)
        kept = Described(who, met.separation, met.separation.distance);
    });
  }
  std::vector<QueryHit> hits;
  hits.reserve(deepest.size());
  for (const auto& [who, hit] : deepest) hits.push_back(hit);
  return hits;
}

}  // namespace spindrift
