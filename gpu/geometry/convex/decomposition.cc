#include "gpu/geometry/convex/decomposition.h"

#include <algorithm>

#include "gpu/device/interrupt.h"

namespace spindrift {
namespace {

// Cuts are scored, and concavity is measured, on a sample of about this many fragments of a piece.
constexpr size_t kSampledFragments = 600;
// A flat piece is thickened to the greater of these fractions of the tolerance and of the length of
// the mesh's diagonal, so that it has a hull.
constexpr double kThicknessPerTolerance = 0.25;
constexpr double kThicknessPerDiagonal = 1e-5;
// Candidate cuts divide each axis of a piece into this many equal parts.
constexpr int kCutDivisions = 6;
// A cut must leave at least one part in this many of the piece's length on each side.
constexpr double kThinnestSliceDivisor = 100;
// The weight of the reward for cutting near the middle, relative to the hull's volume. No single
// cut of a ring or a cup saves any volume, and then an even cut is best.
constexpr double kBalanceWeight = 0.2;

// A triangle of the mesh, or the part of one that is left after cuts.
struct Fragment {
  Triangle triangle;
  // It points outwards if the fragment belongs to a closed shell.
  Vec3d normal;
  bool closed;
};

struct Piece {
  Bounds box;
  std::vector<Fragment> fragments;
  std::optional<Hull> hull;
  // The greatest distance from a fragment to the hull along its normal, and that fragment.
  double concavity = 0;
  Triangle worst = {};
};

struct Cut {
  int axis;
  double at;

  Vec3d Project(const Vec3d& point) const {
    return {axis == 0 ? at : point.x, axis == 1 ? at : point.y, axis == 2 ? at : point.z};
  }
};

// Appends the part of a fragment that is on one side of the cut. `side` is -1 or 1.
void Clip(const Fragment& fragment, const Cut& cut, double side, std::vector<Fragment>& kept) {
  const Vec3d corners[] = {fragment.triangle.a, fragment.triangle.b, fragment.triangle.c};
  const Vec3d depths = Vec3d{corners[0][cut.axis] - cut.at, corners[1][cut.axis] - cut.at,
                             corners[2][cut.axis] - cut.at} *
                       side;
  if (Largest(depths) <= 0) {
    // A fragment that lies in the cutting plane belongs to the piece behind it.
    if (Smallest(depths) == 0 && fragment.normal[cut.axis] * side < 0) kept.push_back(fragment);
    return;
  }
  Vec3d polygon[4];
  int count = 0;
  for (int i = 0; i < 3; ++i) {
    const int next = (i + 1) % 3;
    if (depths[i] >= 0) polygon[count++] = corners[i];
    if (depths[i] * depths[next] >= 0) continue;
    polygon[count++] =
        cut.Project(Mix(corners[i], corners[next], depths[i] / (depths[i] - depths[next])));
  }
  for (int i = 2; i < count; ++i) {
    kept.push_back({{polygon[0], polygon[i - 1], polygon[i]}, fragment.normal, fragment.closed});
  }
}

Piece SideOf(const Piece& whole, const Cut& cut, double side) {
  Piece piece{whole.box};
  Vec3d& corner = side < 0 ? piece.box.max : piece.box.min;
  corner = cut.Project(corner);
  for (const Fragment& fragment : whole.fragments) Clip(fragment, cut, side, piece.fragments);
  return piece;
}

Piece Subsampled(const Piece& whole) {
  Piece piece{whole.box};
  const size_t stride = whole.fragments.size() / kSampledFragments + 1;
  for (size_t i = 0; i < whole.fragments.size(); i += stride)
    piece.fragments.push_back(whole.fragments[i]);
  return piece;
}

class Decomposer {
 public:
  Decomposer(const Mesh& mesh, double tolerance)
      : mesh_(mesh),
        thickness_(Max(tolerance * kThicknessPerTolerance,
                       Length(mesh.bounds().size()) * kThicknessPerDiagonal)) {}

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
      piece.fragments.push_back(
          {mesh_.triangles()[i], volume < 0 ? -normal : normal, mesh_.closed()[i] != 0});
    }
    return Measured(std::move(piece));
  }

  Piece Measured(Piece piece) const {
    piece.hull = HullAround(piece);
    if (!piece.hull) return piece;
    for (const Fragment& fragment : Subsampled(piece).fragments) {
      const Vec3d centre = fragment.triangle.PointAt(Vec3d{1, 1, 1} / 3);
      const double concavity =
          Max(piece.hull->RayExit(centre, fragment.normal),
              fragment.closed ? 0 : piece.hull->RayExit(centre, -fragment.normal));
      if (concavity <= piece.concavity) continue;
      piece.concavity = concavity;
      piece.worst = fragment.triangle;
    }
    return piece;
  }

  std::optional<Cut> BestCut(const Piece& piece) const {
    Bounds extent;
    for (const Vec3d& vertex : piece.hull->mesh.vertices) extent.Include(vertex);
    const Piece sample = Subsampled(piece);
    std::optional<Cut> best;
    double min_cost = kFar;
    for (int axis = 0; axis < 3; ++axis) {
      const double low = extent.min[axis];
      const double length = extent.size()[axis];
      // Cuts through the corners of the worst fragment find the creases of a machined part exactly.
      std::vector<double> candidates = {piece.worst.a[axis], piece.worst.b[axis],
                                        piece.worst.c[axis]};
      for (int division = 1; division < kCutDivisions; ++division)
        candidates.push_back(low + length * division / kCutDivisions);
      for (const double at : candidates) {
        const double thinner = Min(at - low, low + length - at);
        if (thinner <= Max(thickness_, length / kThinnestSliceDivisor)) continue;
        double cost = -kBalanceWeight * piece.hull->Volume() * thinner / Largest(extent.size());
        for (const double side : {-1.0, 1.0}) {
          if (const auto hull = HullAround(SideOf(sample, {axis, at}, side)))
            cost += hull->Volume();
        }
        if (cost >= min_cost) continue;
        min_cost = cost;
        best = {axis, at};
      }
    }
    return best;
  }

 private:
  std::optional<Hull> HullAround(const Piece& piece) const {
    PollInterrupt();
    std::vector<Vec3d> points;
    for (const auto& [triangle, normal, closed] : piece.fragments) {
      points.insert(points.end(), {triangle.a, triangle.b, triangle.c});
    }
    for (int corner = 0; corner < 8 && mesh_.has_inside(); ++corner) {
      // The test point is just inside the box, because the corner itself may lie on the surface.
      if (mesh_.Contains(Mix(piece.box.Corner(corner), piece.box.centre(), 1e-6))) {
        points.push_back(piece.box.Corner(corner));
      }
    }
    if (std::optional<Hull> hull = HullOf(points); hull || piece.fragments.empty()) return hull;
    const Vec3d inwards = piece.fragments[0].normal * -thickness_;
    for (size_t i = 0, count = points.size(); i < count; ++i) points.push_back(points[i] + inwards);
    return HullOf(points);
  }

  const Mesh& mesh_;
  double thickness_;
};

}  // namespace

std::vector<Hull> Decompose(const Mesh& mesh, int max_pieces, double tolerance) {
  const Decomposer decomposer(mesh, tolerance);
  std::vector<Piece> pieces = {decomposer.Whole()};
  while (std::ssize(pieces) < max_pieces) {
    Piece& worst = *std::ranges::max_element(pieces, {}, &Piece::concavity);
    if (worst.concavity <= tolerance) break;
    const std::optional<Cut> cut = decomposer.BestCut(worst);
    worst.concavity = 0;
    if (!cut) continue;
    Piece upper = decomposer.Measured(SideOf(worst, *cut, 1));
    worst = decomposer.Measured(SideOf(worst, *cut, -1));
    pieces.push_back(std::move(upper));
  }
  std::vector<Hull> hulls;
  for (Piece& piece : pieces) {
    if (piece.hull) hulls.push_back(*std::move(piece.hull));
  }
  return hulls;
}

}  // namespace spindrift
