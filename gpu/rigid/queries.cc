#include "gpu/rigid/queries.h"

#include <map>
#include <numeric>

#include "gpu/rigid/collider_patches.h"

namespace spindrift {
namespace {

// A cast has hit once it is within this many metres of a surface.
double CastToleranceFor(const Vec3d& motion) { return 1e-7 + 1e-9 * Length(motion); }

CastResult CastConvex(Convex piece, const Convex& other, const Vec3d& motion, double margin) {
  const double tolerance = CastToleranceFor(motion);
  Polytope::Workspace workspace;
  return AdvanceConservatively(piece, motion, tolerance, Max(margin, tolerance),
                               [&](const Convex& moved, double limit) {
                                 return FindSeparation(moved, other, limit, workspace);
                               });
}

// Casts a piece against a plane, or against a container from inside. The positions at which the
// piece is clear of either form a convex set, so the time of impact can be found by bisection.
CastResult CastInside(const Convex& piece, const PlacedCollider& collider, const Vec3d& motion,
                      double margin) {
  // Patches are found up to this many metres beyond the margin.
  constexpr double kBaseMargin = 1e-3;
  // This many halvings leave an interval near the precision of a double.
  constexpr int kBisections = 48;
  const auto at = [&](double fraction) {
    Convex moved = piece;
    moved.transform.offset += motion * fraction;
    const Surface face = collider.start.ToWorld(
        collider.primitive.OutermostFace(collider.start.to_local(moved.centre())));
    if (collider.is_container && face.distance > 0)
      return CastResult{{-face.distance, -face.normal, moved.centre()}, fraction};
    ColliderPatches::Workspace workspace;
    const ContactPatch* patches = workspace.patches;
    const Vec3d still = {};
    const int count =
        ColliderPatches(moved, collider, still, 1, kBaseMargin, margin + kBaseMargin, workspace)
            .Find();
    Separation nearest;
    for (const ContactPatch& patch : std::span(patches, count)) {
      for (const ContactPatch::Point& point : std::span(patch.points, patch.count)) {
        if (point.gap < nearest.distance) nearest = {point.gap, patch.normal, point.position};
      }
    }
    return CastResult{nearest, fraction};
  };
  CastResult clear = at(0);
  if (clear.separation.distance <= 0 || motion == Vec3d{}) return clear;
  CastResult met = at(1);
  if (met.separation.distance > 0) return {};
  for (int halving = 0; halving < kBisections; ++halving) {
    const CastResult middle = at((clear.fraction + met.fraction) / 2);
    (middle.separation.distance > 0 ? clear : met) = middle;
  }
  return met;
}

// Returns the triangle that the piece hits first, or the deepest of those that it hits at once.
CastResult CastMesh(const Convex& piece, const PlacedCollider& collider, const Bvh& bvh,
                    const Vec3d& motion, double margin) {
  const Pose& pose = collider.start;
  const Vec3d from = pose.to_local(piece.centre());
  const Bounds own = Padded(BoundsOf(piece.Transformed(pose.to_local, piece.tables)),
                            (margin + piece.radius + CastToleranceFor(motion)) / pose.min_scale);
  CastResult best{{}, 1};
  bvh.Search(
      [&](const Bounds& node) {
        return Bvh::Entry({node.min - (own.max - from), node.max - (own.min - from)}, from,
                          pose.to_local.Linear(motion), best.fraction);
      },
      [&](int32_t i) {
        const Triangle triangle = {pose.to_world(bvh[i].a), pose.to_world(bvh[i].b),
                                   pose.to_world(bvh[i].c)};
        const CastResult met = CastConvex(piece, Convex::Of(triangle), motion, margin);
        if (met.separation.distance <= Max(margin, CastToleranceFor(motion)) &&
            std::pair(met.fraction, met.separation.distance) <
                std::pair(best.fraction, best.separation.distance))
          best = met;
      });
  return best;
}

QueryHit WithGeometry(QueryHit hit, const Separation& separation, double distance) {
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
    const BodyShape& shape = library.shapes[particles.Get(model.rigid->shape, i)];
    const Affine axes = model.PlacementOf(particles, i).axes();
    for (int32_t n = shape.first_piece; n < shape.end_piece; ++n)
      pieces_.push_back({library.pieces[n].convex.Transformed(axes, library.tables()),
                         particles.Get(model.core.id, i), object});
  }
  BuildTree();
  for (int32_t i = 0; i < std::ssize(model.colliders); ++i) {
    if (std::ranges::count(hidden, ~i) == 0) AddCollider(model.colliders[i], i, time);
  }
}

void QueryScene::AddCollider(const Collider& collider, int32_t number, double time) {
  QueryCollider& own =
      colliders_.emplace_back(QueryCollider{&collider, PlaceCollider(collider, time, time + 1e-6)});
  own.placed.model_index = number;
  own.placed.moves = false;
  const Deformation* deformation = collider.shape().deformation();
  if (deformation == nullptr) return;
  // Every frame falls on a key of the deformation, so the nearest key is exact.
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
    KeyBoxCentres{{boxes.data()}, 4 * count / size, {keys.data()}, {leaves_.data()}}(i);
  std::ranges::stable_sort(leaves_, {}, [&](int32_t i) { return keys[i]; });
  const int32_t first_leaf = BoxTree::FirstLeafFor(count);
  nodes_.resize(4 * first_leaf + 1);
  for (int32_t node = 4 * first_leaf; node >= 0; --node)
    FitNodes{{boxes.data()}, {leaves_.data()}, count, first_leaf, {nodes_.data()}}(node);
}

template <class Use>
void QueryScene::Probe(const Convex& piece, const Vec3d& motion, double margin,
                       const Use& use) const {
  const Bounds own = Padded(BoundsOf(piece), margin + CastToleranceFor(motion));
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
        use(CastConvex(piece, pieces_[i].convex, motion, margin),
            {pieces_[i].id, pieces_[i].object});
      });
  for (const QueryCollider& each : colliders_) {
    const PlacedCollider& placed = each.placed;
    const QueryHit target = {.collider = placed.model_index};
    const Vec3d local = placed.start.to_local(from);
    if (const Mesh* mesh = each.collider->shape().mesh()) {
      const Bvh bvh =
          each.nodes.empty() ? mesh->bvh() : Bvh{{each.nodes.data()}, {each.triangles.data()}};
      use(CastMesh(piece, placed, bvh, motion, margin), target);
    } else if (placed.primitive.kind == Primitive::Kind::kHalfSpace ||
               (placed.is_container && placed.primitive.OutermostFace(local).distance <= 0)) {
      PlacedCollider seen = placed;
      seen.is_container =
          placed.is_container && placed.primitive.OutermostFace(local).distance <= 0;
      use(CastInside(piece, seen, motion, margin), target);
    } else {
      use(CastConvex(piece, Convex::Of(placed.primitive, placed.start.to_world), motion, margin),
          target);
    }
  }
}

std::optional<QueryHit> QueryScene::Sweep(std::span<const Convex> pieces,
                                          const Vec3d& motion) const {
  QueryHit first;
  for (const Convex& piece : pieces) {
    Probe(piece, motion, 0, [&](const CastResult& met, const QueryHit& target) {
      const double distance = met.fraction * Length(motion);
      if (met.separation.distance <= CastToleranceFor(motion) &&
          std::pair(distance, target.id) < std::pair(first.distance, first.id))
        first = WithGeometry(target, met.separation, distance);
    });
  }
  return first.distance < kFar ? std::optional(first) : std::nullopt;
}

std::vector<QueryHit> QueryScene::Overlaps(std::span<const Convex> pieces, double margin) const {
  std::map<std::pair<int32_t, int64_t>, QueryHit> deepest;
  for (const Convex& piece : pieces) {
    Probe(piece, {}, margin, [&](const CastResult& met, const QueryHit& target) {
      if (met.separation.distance > margin) return;
      QueryHit& kept = deepest[{target.collider, target.id}];
      if (met.separation.distance < kept.distance)
        kept = WithGeometry(target, met.separation, met.separation.distance);
    });
  }
  std::vector<QueryHit> hits;
  hits.reserve(deepest.size());
  for (const auto& [target, hit] : deepest) hits.push_back(hit);
  return hits;
}

}  // namespace spindrift
