#include "gpu/geometry/convex/decomposition.h"

#include <algorithm>

#include "gpu/device/interrupt.h"

namespace spindrift {
namespace {

// Cuts are judged, and gaps measured, on about this many patches of a piece.
constexpr size_t kSampledPatches = 600;

// Some of a triangle.
struct Patch {
  Triangle triangle;
  // Outwards, where `closed`.
  Vec3d normal;
  bool closed;
};

struct Piece {
  Bounds box;
  std::vector<Patch> patches;
  std::optional<Hull> hull;
  // The farthest that the hull stands off from a patch, and that patch.
  double gap = 0;
  Triangle worst = {};
};

struct Cut {
  int axis;
  double at;

  Vec3d Onto(const Vec3d& point) const {
    return {axis == 0 ? at : point.x, axis == 1 ? at : point.y, axis == 2 ? at : point.z};
  }
};

// Adds the part of a patch that is on one side of the cut: -1 or 1.
void Clip(const Patch& patch, const Cut& cut, double side, std::vector<Patch>& kept) {
  const Vec3d corners[] = {patch.triangle.a, patch.triangle.b, patch.triangle.c};
  const Vec3d depths = Vec3d{corners[0][cut.axis] - cut.at, corners[1][cut.axis] - cut.at,
                             corners[2][cut.axis] - cut.at} *
                       side;
  if (Largest(depths) <= 0) {
    // One that lies in the cut belongs with the solid behind it.
    if (Smallest(depths) == 0 && patch.normal[cut.axis] * side < 0) kept.push_back(patch);
    return;
  }
  Vec3d polygon[4];
  int count = 0;
  for (int i = 0; i < 3; ++i) {
    const int next = (i + 1) % 3;
    if (depths[i] >= 0) polygon[count++] = corners[i];
    if (depths[i] * depths[next] >= 0) continue;
    polygon[count++] =
        cut.Onto(Mix(corners[i], corners[next], depths[i] / (depths[i] - depths[next])));
  }
  for (int i = 2; i < count; ++i) {
    kept.push_back({{polygon[0], polygon[i - 1], polygon[i]}, patch.normal, patch.closed});
  }
}

Piece SideOf(const Piece& whole, const Cut& cut, double side) {
  Piece piece{whole.box};
  Vec3d& corner = side < 0 ? piece.box.max : piece.box.min;
  corner = cut.Onto(corner);
  for (const Patch& patch : whole.patches) Clip(patch, cut, side, piece.patches);
  return piece;
}

Piece Thinned(const Piece& whole) {
  Piece piece{whole.box};
  const size_t stride = whole.patches.size() / kSampledPatches + 1;
  for (size_t i = 0; i < whole.patches.size(); i += stride)
    piece.patches.push_back(whole.patches[i]);
  return piece;
}

class Cutter {
 public:
  Cutter(const Mesh& mesh, double tolerance)
      : mesh_(mesh), thickness_(Max(tolerance / 4, Length(mesh.bounds().size()) * 1e-5)) {}

  Piece Whole() const {
    // A mesh that is inside out has a negative volume.
    double volume = 0;
    for (size_t i = 0; i < mesh_.triangles().size(); ++i) {
      const Triangle& triangle = mesh_.triangles()[i];
      if (mesh_.closed()[i] != 0) volume += Dot(triangle.a - mesh_.bounds().min, triangle.Normal());
    }
    Piece piece{mesh_.bounds()};
    for (size_t i = 0; i < mesh_.triangles().size(); ++i) {
      const Vec3d normal = DirectionOr(mesh_.triangles()[i].Normal(), Axis(1));
      piece.patches.push_back(
          {mesh_.triangles()[i], volume < 0 ? -normal : normal, mesh_.closed()[i] != 0});
    }
    return Measured(std::move(piece));
  }

  Piece Measured(Piece piece) const {
    piece.hull = Wrap(piece);
    if (!piece.hull) return piece;
    for (const Patch& patch : Thinned(piece).patches) {
      const Vec3d centre = patch.triangle.Weighted(Vec3d{1, 1, 1} / 3);
      const double gap = Max(piece.hull->Exit(centre, patch.normal),
                             patch.closed ? 0 : piece.hull->Exit(centre, -patch.normal));
      if (gap <= piece.gap) continue;
      piece.gap = gap;
      piece.worst = patch.triangle;
    }
    return piece;
  }

  std::optional<Cut> BestCut(const Piece& piece) const {
    Bounds extent;
    for (const Vec3d& vertex : piece.hull->mesh.vertices) extent.Include(vertex);
    const Piece sample = Thinned(piece);
    std::optional<Cut> best;
    double least = kFar;
    for (int axis = 0; axis < 3; ++axis) {
      const double low = extent.min[axis];
      const double length = extent.size()[axis];
      // The corners of the worst patch find the creases of a machined part exactly.
      std::vector<double> places = {piece.worst.a[axis], piece.worst.b[axis], piece.worst.c[axis]};
      for (int sixths = 1; sixths < 6; ++sixths) places.push_back(low + length * sixths / 6);
      for (const double at : places) {
        const double thinner = Min(at - low, low + length - at);
        if (thinner <= Max(thickness_, length / 100)) continue;
        // No one cut of a ring or a cup saves any volume. Then an even one is best.
        double cost = -0.2 * piece.hull->Volume() * thinner / Largest(extent.size());
        for (const double side : {-1.0, 1.0}) {
          if (const auto hull = Wrap(SideOf(sample, {axis, at}, side))) cost += hull->Volume();
        }
        if (cost >= least) continue;
        least = cost;
        best = {axis, at};
      }
    }
    return best;
  }

 private:
  std::optional<Hull> Wrap(const Piece& piece) const {
    PollInterrupt();
    std::vector<Vec3d> points;
    for (const auto& [triangle, normal, closed] : piece.patches) {
      points.insert(points.end(), {triangle.a, triangle.b, triangle.c});
    }
    for (int corner = 0; corner < 8 && mesh_.has_inside(); ++corner) {
      // Just within the box, because its corner may be on the surface.
      if (mesh_.Contains(Mix(piece.box.Corner(corner), piece.box.centre(), 1e-6))) {
        points.push_back(piece.box.Corner(corner));
      }
    }
    if (std::optional<Hull> hull = HullOf(points); hull || piece.patches.empty()) return hull;
    const Vec3d inwards = piece.patches[0].normal * -thickness_;
    for (size_t i = 0, count = points.size(); i < count; ++i) points.push_back(points[i] + inwards);
    return HullOf(points);
  }

  const Mesh& mesh_;
  double thickness_;
};

}  // namespace

std::vector<Hull> Decompose(const Mesh& mesh, int most_pieces, double tolerance) {
  const Cutter cutter(mesh, tolerance);
  std::vector<Piece> pieces = {cutter.Whole()};
  while (std::ssize(pieces) < most_pieces) {
    Piece& worst = *std::ranges::max_element(pieces, {}, &Piece::gap);
    if (worst.gap <= tolerance) break;
    const std::optional<Cut> cut = cutter.BestCut(worst);
    worst.gap = 0;
    if (!cut) continue;
    Piece upper = cutter.Measured(SideOf(worst, *cut, 1));
    worst = cutter.Measured(SideOf(worst, *cut, -1));
    pieces.push_back(std::move(upper));
  }
  std::vector<Hull> hulls;
  for (Piece& piece : pieces) {
    if (piece.hull) hulls.push_back(*std::move(piece.hull));
  }
  return hulls;
}

}  // namespace spindrift
