#include "server/frame/collider_meshes.h"

#include <algorithm>
#include <array>

#include "gpu/geometry/remesh.h"
#include "server/frame/framing.h"

namespace spindrift::server {
namespace {

// The value of StagePiece.collider in a piece of an instanced shape.
constexpr int kNoCollider = -1;
// The number of segments around a curved primitive.
constexpr int kSegments = 48;
// A plane is drawn this many times the size of the framing bounds, which looks infinite.
constexpr double kPlaneReach = 100;
constexpr size_t kPieceItems = 16384;
// Faces that meet at over 30 degrees have a sharp edge.
constexpr double kSharpCosine = 0.866;

using FloatPoint = std::array<float, 3>;
using FloatTriangle = std::array<FloatPoint, 3>;
using FloatEdge = std::array<FloatPoint, 2>;

FloatPoint ToFloatPoint(const Vec3d& p) {
  return {static_cast<float>(p.x), static_cast<float>(p.y), static_cast<float>(p.z)};
}

std::vector<Triangle> TrianglesOf(const Shape& shape, const Bounds& framing) {
  if (shape.bounded()) return Tessellate(shape.primitive(), kSegments);
  const Pose pose = shape.PoseAt(0);
  const Vec3d centre = HalfSpace{}.Closest(pose.to_local(framing.centre()));
  const double reach = kPlaneReach * Length(framing.size()) / pose.min_scale;
  const Vec3d x = Axis(0) * reach;
  const Vec3d z = Axis(2) * reach;
  return {{centre - x - z, centre - x + z, centre + x + z},
          {centre - x - z, centre + x + z, centre + x - z}};
}

std::vector<FloatEdge> Outline(const std::vector<Triangle>& triangles) {
  std::vector<std::pair<FloatEdge, uint32_t>> uses;
  uses.reserve(3 * triangles.size());
  for (uint32_t i = 0; i < triangles.size(); ++i) {
    const FloatTriangle face = {ToFloatPoint(triangles[i].a), ToFloatPoint(triangles[i].b),
                                ToFloatPoint(triangles[i].c)};
    for (int side = 0; side < 3; ++side) {
      const auto [low, high] = std::minmax(face[side], face[(side + 1) % 3]);
      uses.push_back({{low, high}, i});
    }
  }
  std::sort(uses.begin(), uses.end());
  const auto normal = [&](size_t use) {
    return DirectionOr(triangles[uses[use].second].Normal(), Axis(1));
  };
  std::vector<FloatEdge> edges;
  for (size_t first = 0, end = 0; first < uses.size(); first = end) {
    while (end < uses.size() && uses[end].first == uses[first].first) ++end;
    if (end - first != 2 || Abs(Dot(normal(first), normal(first + 1))) < kSharpCosine) {
      edges.push_back(uses[first].first);
    }
  }
  return edges;
}

std::array<double, 12> MatrixAt(const Shape& shape, double time) {
  return std::bit_cast<std::array<double, 12>>(shape.PoseAt(time).to_world);
}

template <class T>
void AppendBytes(const T& value, std::string* bytes) {
  bytes->append(reinterpret_cast<const char*>(&value), sizeof value);
}

// A deforming mesh has a key at every frame, so the nearest key is exact.
int KeyAt(const Shape& shape, double time) {
  if (shape.deformation() == nullptr) return 0;
  const Deformation::Span span = shape.deformation()->SpanOf(time, time);
  return span.key + static_cast<int>(RoundToInt(span.from));
}

uint64_t ShapeVersionAt(const Collider& collider, double time) {
  return collider.shape_id() + KeyAt(collider.shape(), time);
}

// `blank` identifies the collider or object, and is copied into every piece.
bool SendShape(const Shape& shape, double time, const Bounds& framing, v1::StagePiece blank,
               SendPiece send) {
  const std::vector<Triangle> own = shape.mesh() == nullptr ? TrianglesOf(shape, framing)
                                    : shape.deformation() != nullptr
                                        ? shape.deformation()->TrianglesAt(KeyAt(shape, time))
                                        : std::vector<Triangle>();
  const std::vector<Triangle>& triangles = own.empty() ? shape.mesh()->triangles() : own;
  const std::vector<FloatEdge> edges =
      blank.has_instance_of() ? std::vector<FloatEdge>() : Outline(triangles);
  for (const double value : MatrixAt(shape, time)) blank.add_rest_pose(value);
  for (size_t first = 0; first < std::max(triangles.size(), edges.size()); first += kPieceItems) {
    v1::StagePiece piece = blank;
    for (size_t n = first; n < std::min(first + kPieceItems, triangles.size()); ++n) {
      const Triangle& t = triangles[n];
      AppendBytes(FloatTriangle{ToFloatPoint(t.a), ToFloatPoint(t.b), ToFloatPoint(t.c)},
                  piece.mutable_triangles());
    }
    for (size_t n = first; n < std::min(first + kPieceItems, edges.size()); ++n) {
      AppendBytes(edges[n], piece.mutable_edges());
    }
    if (!send(piece)) return false;
  }
  return true;
}

v1::StagePiece PieceOf(int collider) {
  v1::StagePiece piece;
  piece.set_collider(collider);
  return piece;
}

}  // namespace

void SendColliderMeshes(const Model& model, SendPiece send) {
  const Bounds framing = InitialFraming(model);
  for (int i = 0; i < std::ssize(model.colliders); ++i) {
    if (!SendShape(model.colliders[i].shape(), 0, framing, PieceOf(i), send)) return;
  }
  for (int i = 0; i < std::ssize(model.objects); ++i) {
    v1::StagePiece blank = PieceOf(kNoCollider);
    blank.set_instance_of(i);
    const std::optional<Shape>& instance = model.objects[i].instance;
    if (instance && !SendShape(*instance, 0, framing, blank, send)) return;
  }
}

void SendChangedColliders(const Model& model, double time, SendPiece send) {
  const Bounds framing = InitialFraming(model);
  for (int i = 0; i < std::ssize(model.colliders); ++i) {
    const Collider& collider = model.colliders[i];
    if (ShapeVersionAt(collider, time) != 0 &&
        !SendShape(collider.shape(), time, framing, PieceOf(i), send))
      return;
  }
}

void AddPoses(const Model& base, const Model& now, v1::FrameHeader& header) {
  for (int i = 0; i < std::ssize(now.colliders); ++i) {
    const std::array<double, 12> matrix = MatrixAt(now.colliders[i].shape(), header.time());
    const uint64_t shape_version = ShapeVersionAt(now.colliders[i], header.time());
    if (shape_version == 0 && matrix == MatrixAt(base.colliders[i].shape(), 0)) continue;
    v1::ColliderPose& pose = *header.add_colliders();
    pose.set_collider(i);
    pose.mutable_matrix()->Assign(matrix.begin(), matrix.end());
    pose.set_form(shape_version);
  }
}

}  // namespace spindrift::server
