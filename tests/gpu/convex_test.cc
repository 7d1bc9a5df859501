// GJK, EPA, the separating axis test and conservative advancement, against closed forms and against
// a brute-force search over separating axes.
#include <cmath>
#include <random>
#include <vector>

#include <gtest/gtest.h>

#include "gpu/geometry/convex/separation.h"

namespace spindrift::test {
namespace {

// Rodrigues' formula.
Affine RotatedAbout(const Vec3d& axis, double degrees, const Vec3d& offset = {}) {
  const Vec3d unit = axis / Length(axis);
  const double sine = std::sin(degrees * M_PI / 180);
  const double cosine = std::cos(degrees * M_PI / 180);
  const auto rotate = [&](const Vec3d& v) {
    return v * cosine + Cross(unit, v) * sine + unit * (Dot(unit, v) * (1 - cosine));
  };
  return {rotate(Axis(0)), rotate(Axis(1)), rotate(Axis(2)), offset};
}

Affine TranslatedTo(const Vec3d& offset) { return {.offset = offset}; }

Convex ConvexBox(const Vec3d& half, const Affine& map = {}) {
  return Convex::Of({Primitive::Kind::kBox, half}, map);
}
Convex ConvexCapsule(double radius, double half_height, const Affine& map = {}) {
  return Convex::Of({Primitive::Kind::kCapsule, {radius, half_height, radius}}, map);
}
Convex ConvexBall(double radius, const Vec3d& centre = {}) {
  return ConvexCapsule(radius, 0, TranslatedTo(centre));
}
Convex ConvexCylinder(double radius, double half_height, const Affine& map = {}) {
  return Convex::Of({Primitive::Kind::kCylinder, {radius, half_height, radius}}, map);
}
Convex ConvexCone(double radius, double half_height, const Affine& map = {}) {
  return Convex::Of({Primitive::Kind::kCone, {radius, half_height, radius}}, map);
}
// The result refers to `vertices`, whose mean must be the origin.
Convex ConvexHull(const std::vector<Vec3d>& vertices, const Affine& map) {
  return {.kind = Convex::Kind::kHull,
          .hull = {0, static_cast<int32_t>(vertices.size())},
          .transform = map,
          .tables = {{vertices.data()}}};
}
Convex Transformed(const Convex& convex, const Affine& map) {
  return convex.Transformed(map, convex.tables);
}

constexpr Vec3d kUnitHalf = {1, 1, 1};
constexpr Vec3d kFarFromOrigin = {2e4, -1e3, 9e3};

Separation SeparationOf(const Convex& a, const Convex& b, double limit = kFar) {
  Polytope::Workspace workspace;
  return FindSeparation(a, b, limit, workspace);
}

// The gap between the two shapes' projections on a unit axis that points from `b` to `a`.
double GapAlong(const Convex& a, const Convex& b, const Vec3d& axis) {
  return Dot(Support(a, -axis) - Support(b, axis), axis);
}

// Expects the signed distance in both orders, both as given and with the pair rotated and moved far
// from the origin. The normal must be a direction along which the shapes are that far apart. That
// identifies it where it is unique, and accepts any of the answers where it is not.
void ExpectDistance(const Convex& a, const Convex& b, double distance, double tolerance = 1e-7) {
  for (const Affine& map : {Affine{}, RotatedAbout({1, 2, 3}, 40, {0.3, -0.2, 0.1}),
                            RotatedAbout({-3, 1, 1}, 115, kFarFromOrigin)}) {
    const Convex pair[] = {Transformed(a, map), Transformed(b, map)};
    for (const int first : {0, 1}) {
      SCOPED_TRACE(testing::Message() << "distance " << distance << ", moved to x = "
                                      << map.offset.x << ", shape " << first << " first");
      const Separation found = SeparationOf(pair[first], pair[1 - first]);
      EXPECT_NEAR(found.distance, distance, tolerance);
      EXPECT_NEAR(Length(found.normal), 1, 1e-12);
      EXPECT_NEAR(GapAlong(pair[first], pair[1 - first], found.normal), distance, tolerance);
    }
  }
}

// Apart, barely apart, touching, barely overlapping and overlapping.
constexpr double kTestedGaps[] = {0.5, 1e-5, 0, -1e-5, -0.2};

TEST(ConvexSeparation, GivesTheDistanceNormalAndWitnessPointOfTwoBalls) {
  const Vec3d direction = Vec3d{2, -3, 6} / 7;
  for (const double gap : kTestedGaps) {
    const Convex a = ConvexBall(0.5, direction * (2.5 + gap));
    ExpectDistance(a, ConvexBall(2), gap);
    const Separation found = SeparationOf(a, ConvexBall(2));
    EXPECT_LT(Length(found.normal - direction), 1e-12);
    EXPECT_LT(Length(found.point - direction * (2 + gap)), 1e-12);
  }
}

TEST(ConvexSeparation, HandlesParallelFaces) {
  for (const double gap : kTestedGaps) {
    const Affine above = TranslatedTo({0, 2 + gap, 0});
    const Affine askew = RotatedAbout(Axis(1), 30, {0.3, 2 + gap, -0.2});
    for (const Affine& map : {above, askew}) {
      ExpectDistance(ConvexBox(kUnitHalf, map), ConvexBox(kUnitHalf), gap);
      ExpectDistance(ConvexCylinder(1, 1, map), ConvexBox(kUnitHalf), gap);
      ExpectDistance(ConvexCone(1, 1, map), ConvexCylinder(1, 1), gap);
    }
  }
}

TEST(ConvexSeparation, HandlesParallelEdges) {
  for (const double gap : kTestedGaps) {
    const Affine beside = TranslatedTo({2 + gap, 0.4, 0});
    ExpectDistance(ConvexCapsule(1, 2, beside), ConvexCapsule(1, 3), gap);
    ExpectDistance(ConvexCapsule(1, 2, beside), ConvexBox(kUnitHalf), gap);
    ExpectDistance(ConvexCylinder(1, 2, beside), ConvexCylinder(1, 3), gap, 1e-6);
  }
  ExpectDistance(ConvexBox(kUnitHalf, TranslatedTo({2.3, 0, 2.4})), ConvexBox(kUnitHalf), 0.5);
  ExpectDistance(ConvexBox(kUnitHalf, TranslatedTo({2, 0, 2})), ConvexBox(kUnitHalf), 0);
}

TEST(ConvexSeparation, FindsWhereCrossedEdgesAndTipsMeet) {
  const double diagonal = std::sqrt(2.0);
  for (const double gap : kTestedGaps) {
    const Convex ridge = ConvexBox(kUnitHalf, RotatedAbout(Axis(0), 45));
    const Convex keel = ConvexBox(kUnitHalf, RotatedAbout(Axis(2), 45, {0, 2 * diagonal + gap, 0}));
    ExpectDistance(keel, ridge, gap);
    EXPECT_LT(Length(SeparationOf(keel, ridge).point - Vec3d{0, diagonal + gap, 0}), 1e-7);
    const Convex tip_down = ConvexCone(1, 1, RotatedAbout(Axis(0), 180, {0.2, 2 + gap, 0.1}));
    ExpectDistance(tip_down, ConvexBox(kUnitHalf), gap);
    EXPECT_LT(Length(SeparationOf(tip_down, ConvexBox(kUnitHalf)).point - Vec3d{0.2, 1 + gap, 0.1}),
              1e-7);
  }
  ExpectDistance(ConvexBox(kUnitHalf, TranslatedTo({2.2, 2.3, 2.6})), ConvexBox(kUnitHalf), 0.7);
  ExpectDistance(ConvexBox(kUnitHalf, TranslatedTo({2, 2, 2})), ConvexBox(kUnitHalf), 0);
}

TEST(ConvexSeparation, PartsCoincidentAndConcentricShapesTheShortestWay) {
  ExpectDistance(ConvexBall(1), ConvexBall(1), -2);
  ExpectDistance(ConvexBall(0.1), ConvexBall(3), -3.1);
  ExpectDistance(ConvexBox(kUnitHalf), ConvexBox(kUnitHalf), -2);
  ExpectDistance(ConvexBox({3, 2, 1}), ConvexBox({0.1, 0.2, 0.3}), -1.3);
  ExpectDistance(ConvexBall(0.5), ConvexBox({3, 1, 2}), -1.5);
  ExpectDistance(ConvexCapsule(0.5, 2), ConvexCapsule(0.25, 1), -0.75);
  ExpectDistance(ConvexCapsule(0.5, 2), ConvexCapsule(0.25, 1, RotatedAbout(Axis(0), 90)), -0.75);
  ExpectDistance(ConvexCylinder(2, 0.5), ConvexCylinder(2, 0.5), -1);
}

// Every radial direction is a shortest way out, so EPA runs out of vertices before it converges.
TEST(ConvexSeparation, OverestimatesTheDepthOfCoaxialCylindersByUnderHalfAPercent) {
  ExpectDistance(ConvexCylinder(0.5, 2), ConvexCylinder(0.5, 2), -1.0025, 0.0025 + 1e-12);
}

TEST(ConvexSeparation, HandlesPointsSegmentsAndFlatShapes) {
  const Convex point = ConvexBox({});
  ExpectDistance(point, point, 0);
  ExpectDistance(ConvexBall(0, {3, 4, 0}), point, 5);
  ExpectDistance(ConvexBall(0, {0.7, 0, 0}), ConvexBox(kUnitHalf), -0.3);
  ExpectDistance(ConvexBall(0, kUnitHalf), ConvexBox(kUnitHalf), 0);
  const Convex segment = ConvexCapsule(0, 1);
  ExpectDistance(segment, segment, 0);
  ExpectDistance(ConvexCapsule(0, 1, TranslatedTo({0, 2.5, 0})), segment, 0.5);
  ExpectDistance(ConvexCapsule(0, 1, RotatedAbout(Axis(0), 90, {0.25, 0, 0})), segment, 0.25);
  const Convex triangle = Convex::Of(Triangle{{-2, 0, -2}, {4, 0, -2}, {-2, 0, 4}});
  for (const Convex& flat : {triangle, ConvexBox({2, 0, 2}), ConvexCylinder(2, 0)}) {
    ExpectDistance(flat, flat, 0);
    ExpectDistance(ConvexBall(0.5), flat, -0.5);
    for (const double gap : kTestedGaps)
      ExpectDistance(ConvexBox(kUnitHalf, TranslatedTo({0, 1 + gap, 0})), flat, gap);
  }
  ExpectDistance(ConvexBox({1, 0, 1}, TranslatedTo({2.5, 0, 0})), ConvexBox({1, 0, 1}), 0.5);
  const Convex collinear = Convex::Of(Triangle{{-1, 0, 0}, {0, 0, 0}, {2, 0, 0}});
  ExpectDistance(ConvexBall(0.5, {1, 2, 0}), collinear, 1.5);
}

TEST(ConvexSeparation, HandlesAMillimetreShapeOnAKilometreOne) {
  const Convex ground = ConvexBox({500, 500, 500}, TranslatedTo({0, -500, 0}));
  for (const double gap : {1e-3, 1e-4, 0.0, -1e-4}) {
    const Affine above = TranslatedTo({123, 5e-4 + gap, -45});
    ExpectDistance(ConvexBall(5e-4, above.offset), ground, gap, 1e-6);
    ExpectDistance(ConvexBox(kUnitHalf * 5e-4, above), ground, gap, 1e-6);
  }
}

TEST(ConvexSeparation, IsTheSameAtAnyScale) {
  for (const double scale : {1e-6, 1e6}) {
    for (const double gap : kTestedGaps) {
      const Convex above =
          ConvexBox(kUnitHalf * scale, RotatedAbout(Axis(1), 30, Vec3d{0.3, 2 + gap, 0} * scale));
      EXPECT_NEAR(SeparationOf(above, ConvexBox(kUnitHalf * scale)).distance / scale, gap, 1e-7);
    }
  }
}

TEST(ConvexSeparation, TreatsAnUnevenlyScaledBallAsAnEllipsoid) {
  const Convex ellipsoid = ConvexCapsule(1, 0, {{3, 0, 0}, {0, 1, 0}, {0, 0, 2}});
  for (const double gap : kTestedGaps) {
    ExpectDistance(ConvexBox(kUnitHalf, TranslatedTo({0, 2 + gap, 0})), ellipsoid, gap, 1e-6);
    ExpectDistance(ConvexBall(1, {4 + gap, 0, 0}), ellipsoid, gap, 1e-6);
  }
}

TEST(ConvexSeparation, BeyondItsLimitGivesALowerBoundThatIsStillOverTheLimit) {
  const Convex far = ConvexBox(kUnitHalf, TranslatedTo({5, 6, 0}));
  const Separation found = SeparationOf(far, ConvexBox(kUnitHalf), 1);
  EXPECT_GT(found.distance, 1);
  EXPECT_LE(found.distance, 5);
  EXPECT_NEAR(GapAlong(far, ConvexBox(kUnitHalf), found.normal), found.distance, 1e-12);
}

// The standard fixes this generator's output, but not that of its distributions.
class ConvexProperty : public testing::Test {
 protected:
  double Between(double low, double high) {
    return low + (high - low) * static_cast<double>(random_()) / 0x1p32;
  }
  Vec3d InCube(double low, double high) {
    return {Between(low, high), Between(low, high), Between(low, high)};
  }
  Affine AnyPose(double range) {
    const Vec3d axis = InCube(-1, 1);
    const double degrees = Between(0, 360);
    return RotatedAbout(axis, degrees, InCube(-range, range));
  }
  // Rotated by right angles and placed on a lattice, so that features coincide.
  Affine LatticePose() {
    const Vec3d axis = Axis(static_cast<int>(Between(0, 3)));
    const double degrees = 90 * std::floor(Between(0, 4));
    return RotatedAbout(axis, degrees, Cast<double>(Cast<int>(InCube(-3, 3))) / 2);
  }
  std::vector<Vec3d> CentredCloud(int count) {
    std::vector<Vec3d> points(count);
    Vec3d sum = {};
    for (Vec3d& point : points) sum += point = InCube(-1, 1);
    for (Vec3d& point : points) point = point - sum / count;
    return points;
  }

 private:
  std::mt19937 random_{1};
};

std::vector<Vec3d> WorldVertices(std::vector<Vec3d> vertices, const Affine& map) {
  for (Vec3d& vertex : vertices) vertex = map(vertex);
  return vertices;
}

std::vector<Vec3d> BoxVertices(const Vec3d& half, const Affine& map) {
  std::vector<Vec3d> vertices;
  for (const double x : {-half.x, half.x}) {
    for (const double y : {-half.y, half.y}) {
      for (const double z : {-half.z, half.z}) vertices.push_back(map({x, y, z}));
    }
  }
  return vertices;
}

// The signed distance between the hulls of two sets of points, which is their widest gap along any
// axis. The best axis is normal to two edges, or joins a vertex to a vertex or to an edge.
double BruteForceDistance(const std::vector<Vec3d>& a, const std::vector<Vec3d>& b) {
  double widest = -kFar;
  const auto try_axis = [&](const Vec3d& axis) {
    if (Length(axis) < 1e-9) return;
    double low[] = {kFar, kFar};
    double high[] = {-kFar, -kFar};
    for (const int side : {0, 1}) {
      for (const Vec3d& vertex : side == 0 ? a : b) {
        low[side] = Min(low[side], Dot(vertex, axis));
        high[side] = Max(high[side], Dot(vertex, axis));
      }
    }
    widest = Max(widest, Max(low[0] - high[1], low[1] - high[0]) / Length(axis));
  };
  std::vector<Vec3d> edges;
  for (const int side : {0, 1}) {
    const std::vector<Vec3d>& own = side == 0 ? a : b;
    const std::vector<Vec3d>& others = side == 0 ? b : a;
    for (size_t i = 0; i < own.size(); ++i) {
      for (const Vec3d& other : others) try_axis(other - own[i]);
      for (size_t j = 0; j < i; ++j) {
        const Vec3d edge = own[i] - own[j];
        for (const Vec3d& other : others) try_axis(Cross(Cross(edge, other - own[i]), edge));
        for (const Vec3d& earlier : edges) try_axis(Cross(edge, earlier));
        edges.push_back(edge);
      }
    }
  }
  return widest;
}

TEST_F(ConvexProperty, HullsAreAsFarApartAsBruteForceSays) {
  int overlaps = 0;
  for (int trial = 0; trial < 200; ++trial) {
    const std::vector<Vec3d> clouds[] = {CentredCloud(3 + trial % 4), CentredCloud(6)};
    const Affine maps[] = {AnyPose(0.6), AnyPose(0.6)};
    const double expected =
        BruteForceDistance(WorldVertices(clouds[0], maps[0]), WorldVertices(clouds[1], maps[1]));
    overlaps += expected < 0 ? 1 : 0;
    SCOPED_TRACE(trial);
    ExpectDistance(ConvexHull(clouds[0], maps[0]), ConvexHull(clouds[1], maps[1]), expected);
  }
  EXPECT_GT(overlaps, 50);
  EXPECT_LT(overlaps, 150);
}

TEST_F(ConvexProperty, BoxesAreAsFarApartAsBruteForceSaysByEitherMethod) {
  for (int trial = 0; trial < 80; ++trial) {
    const bool is_aligned = trial % 2 == 0;
    const Vec3d half = is_aligned ? Vec3d{0.5, 1, 0.5} : InCube(0.1, 1);
    const Affine maps[] = {is_aligned ? LatticePose() : AnyPose(1),
                           is_aligned ? LatticePose() : AnyPose(1)};
    const Convex a = ConvexBox(half, maps[0]);
    const Convex b = ConvexBox(half, maps[1]);
    const double expected =
        BruteForceDistance(BoxVertices(half, maps[0]), BoxVertices(half, maps[1]));
    SCOPED_TRACE(trial);
    ExpectDistance(a, b, expected);
    const Separation by_axes = FindBoxSeparation(a, b, kFar);
    EXPECT_NEAR(GapAlong(a, b, by_axes.normal), by_axes.distance, 1e-12);
    EXPECT_LE(by_axes.distance, expected + 1e-12);
    // It prefers a face to an edge that is better by less than 1e-4 of the smallest half size.
    EXPECT_GE(by_axes.distance, Min(expected, 0.0) - 1e-4);
  }
}

// The signed distance from a point to a solid of revolution about y. `outline` is its profile in
// the xy plane, anticlockwise from the axis back to the axis.
double DistanceToRevolved(const std::vector<Vec3d>& outline, const Vec3d& point) {
  const Vec3d p = {std::hypot(point.x, point.z), point.y, 0};
  double nearest = kFar;
  bool is_inside = true;
  for (size_t i = 1; i < outline.size(); ++i) {
    const Vec3d edge = outline[i] - outline[i - 1];
    const Vec3d offset = p - outline[i - 1];
    const double along = Clamp(Dot(offset, edge) / Dot(edge, edge), 0.0, 1.0);
    nearest = Min(nearest, Length(offset - edge * along));
    is_inside = is_inside && Cross(edge, offset).z > 0;
  }
  return is_inside ? -nearest : nearest;
}

TEST_F(ConvexProperty, ABallIsAsFarFromACylinderOrAConeAsItsProfileSays) {
  for (int trial = 0; trial < 100; ++trial) {
    const double r = Between(0.5, 2);
    const double h = Between(0.5, 2);
    const Vec3d centre = InCube(-1.5, 1.5);
    SCOPED_TRACE(trial);
    const double to_cylinder =
        DistanceToRevolved({{0, -h, 0}, {r, -h, 0}, {r, h, 0}, {0, h, 0}}, centre);
    const double to_cone = DistanceToRevolved({{0, -h, 0}, {r, -h, 0}, {0, h, 0}}, centre);
    ExpectDistance(ConvexBall(0.1, centre), ConvexCylinder(r, h), to_cylinder - 0.1, 1e-6);
    ExpectDistance(ConvexBall(0.1, centre), ConvexCone(r, h), to_cone - 0.1, 1e-6);
  }
}

TEST_F(ConvexProperty, FindsTheDepthInACurvedShapeAtAnyDistanceFromTheOrigin) {
  for (const double distance : {0.0, 18.0, 100.0, 1e3, 2e4, 1e5}) {
    for (int trial = 0; trial < 400; ++trial) {
      const Vec3d centre = InCube(-1, 1);
      const Affine map = TranslatedTo(Vec3d{2, -3, 6} * (distance / 7)).After(AnyPose(0));
      const Separation found = SeparationOf(ConvexBall(0.1, map(centre)), ConvexCone(2, 2, map));
      const double exact = DistanceToRevolved({{0, -2, 0}, {2, -2, 0}, {0, 2, 0}}, centre) - 0.1;
      EXPECT_NEAR(found.distance, exact, 1e-3) << distance << " m, trial " << trial;
    }
  }
}

CastResult SweepTowards(Convex moving, const Vec3d& motion, const Convex& target) {
  return AdvanceConservatively(moving, motion, 1e-6, 1e-3, [&](const Convex& a, double limit) {
    return SeparationOf(a, target, limit);
  });
}

TEST(ConservativeAdvancement, FindsTheTimeOfImpact) {
  // The centres are 2 apart when the moving one, 1.2 off the axis, is at x = -1.6.
  const CastResult balls = SweepTowards(ConvexBall(1, {-5, 1.2, 0}), {10, 0, 0}, ConvexBall(1));
  EXPECT_NEAR(balls.fraction, 0.34, 1e-6);
  EXPECT_LT(Length(balls.separation.normal - Vec3d{-0.8, 0.6, 0}), 1e-5);
  const CastResult bullet =
      SweepTowards(ConvexBall(0.01, {0, 100.01, 0}), {0, -400, 0}, ConvexBox({1, 0, 1}));
  EXPECT_NEAR(bullet.fraction, 0.25, 1e-8);
  EXPECT_GT(bullet.separation.distance, 0);
}

TEST(ConservativeAdvancement, ReportsAMissAndAnInitialOverlap) {
  const Convex target = ConvexBox(kUnitHalf);
  const Convex ball = ConvexBall(1, {-5, 0, 0});
  EXPECT_EQ(SweepTowards(ConvexBall(1, {-5, 2.01, 0}), {10, 0, 0}, target).separation.distance,
            kFar);
  for (const double travel : {2.9, 0.0, -10.0})
    EXPECT_EQ(SweepTowards(ball, {travel, 0, 0}, target).separation.distance, kFar) << travel;
  const CastResult inside = SweepTowards(ConvexBall(1, {-1.5, 0, 0}), {10, 0, 0}, target);
  EXPECT_EQ(inside.fraction, 0);
  EXPECT_NEAR(inside.separation.distance, -0.5, 1e-7);
}

}  // namespace
}  // namespace spindrift::test
