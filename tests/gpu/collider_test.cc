#include <cmath>
#include <numbers>
#include <random>

#include "gpu/collider/device_colliders.h"
#include "gpu/collider/sweep.h"
#include "gpu/collider/walls.h"
#include "gpu/device/hardware.h"
#include "gpu/device/interrupt.h"
#include "gpu/geometry/convex/hull.h"
#include "gpu/math/angle.h"
#include "tests/harness/scratch.h"

namespace spindrift::test {
namespace {

constexpr double kSearchRadius = 0.02;

// Appends to `mesh` the cube from `low` to `low` + `size`, with `cuts` squares along each edge and
// no shared vertices.
IndexedMesh Cube(const Vec3d& low, double size, int cuts = 1, IndexedMesh mesh = {}) {
  for (int side = 0; side < 6; ++side) {
    const Vec3d u = Axis((side + 1 + side / 3) % 3) * (size / cuts);
    const Vec3d v = Axis((side + 2 - side / 3) % 3) * (size / cuts);
    for (int row = 0; row < cuts; ++row) {
      for (int column = 0; column < cuts; ++column) {
        const Vec3d p = low + Axis(side % 3) * (side < 3 ? size : 0) + u * row + v * column;
        const auto n = static_cast<int32_t>(mesh.vertices.size());
        mesh.vertices.insert(mesh.vertices.end(), {p, p + u, p + u + v, p + v});
        mesh.faces.insert(mesh.faces.end(), {{n, n + 1, n + 2}, {n, n + 2, n + 3}});
      }
    }
  }
  return mesh;
}

Shape Floor(Motion motion = {}) { return {Primitive{}, {}, Axis(1), std::move(motion)}; }

// Colliders as a kernel sees them. The cpu device's memory is the host's, so tests can read it.
struct Placed {
  explicit Placed(std::vector<Collider> list, double seconds = 1) : colliders(std::move(list)) {
    on_device.Place(0, seconds);
  }

  std::vector<Collider> colliders;
  std::unique_ptr<Device> device = Must(Hardware(1).Open("cpu"));
  DeviceColliders on_device{*device, colliders};
};

double WeightOfWalls(const Placed& placed, const Vec3d& point) {
  const NearWalls walls(placed.on_device.view(), point, kSearchRadius);
  double total = 0;
  for (int i = 0; i < walls.count(); ++i) total += walls.Weight(i);
  return total;
}

class RandomPoints {
 public:
  Vec3d Within(double radius) { return Vec3d{Next(), Next(), Next()} * radius; }

 private:
  double Next() { return std::uniform_real_distribution<double>(-1, 1)(random_); }
  std::mt19937 random_{3};
};

TEST(Angles, MatchTheLibraryAndAreExactAtRightAngles) {
  for (int i = -1000; i < 1000; ++i) {
    const auto [sine, cosine] = SinCosDegrees(i * 0.73);
    EXPECT_NEAR(sine, std::sin(i * 0.73 * std::numbers::pi / 180), 4e-15);
    EXPECT_NEAR(cosine, std::cos(i * 0.73 * std::numbers::pi / 180), 4e-15);
  }
  EXPECT_EQ(SinCosDegrees(-270).sine, 1);
  EXPECT_EQ(SinCosDegrees(-270).cosine, 0);
}

TEST(Motion, ScalesThenRotatesAboutThePivotInXYZThenTranslates) {
  const Motion motion{
      {{{0, {2, 2, 2}}}}, {{{0, {90, 90, 0}}}}, {{{1, {0, 0, 0}}, {3, {20, 0, 0}}}}, {0, 1, 0}};
  // (0, 1, 0) scales to 1 above the pivot, rotates to +z, then to +x.
  EXPECT_EQ(motion.At(0)({0, 1, 0}), (Vec3d{1, 1, 0}));
  EXPECT_EQ(motion.At(2)({0, 1, 0}), (Vec3d{11, 1, 0}));
  EXPECT_EQ(motion.At(9)({0, 1, 0}), (Vec3d{21, 1, 0}));
}

TEST(Triangles, HaveNoPointNearerThanTheClosest) {
  RandomPoints random;
  for (int trial = 0; trial < 300; ++trial) {
    const Triangle t{random.Within(1), random.Within(1), random.Within(1)};
    const Vec3d p = random.Within(2);
    double sampled = kFar;
    for (int i = 0; i <= 60; ++i) {
      for (int j = 0; i + j <= 60; ++j) {
        sampled = Min(sampled, Length(t.a + (t.b - t.a) * (i / 60.) + (t.c - t.a) * (j / 60.) - p));
      }
    }
    EXPECT_LE(Length(t.Closest(p) - p), sampled + 1e-12);
    EXPECT_GT(Length(t.Closest(p) - p), sampled - 0.04);
  }
}

TEST(ManyColliders, AreFoundInOrderWithoutTryingEach) {
  RandomPoints random;
  std::vector<Collider> list = {{"floor", Floor(), false, {}, kSearchRadius}};
  for (int i = 0; i < 3000; ++i) {
    const Vec3d from = random.Within(10);
    const Motion motion{.translation = {{{0, from}, {2, from + random.Within(i % 3)}}}};
    const Primitive cube{Primitive::Kind::kBox, {0.1, 0.1, 0.1}};
    list.push_back({"cube", Shape(cube, {}, Axis(1), motion), false, {}, kSearchRadius});
  }
  Placed placed(std::move(list));
  const ColliderView& view = placed.on_device.view();
  int found_count = 0;
  int tries = 0;
  constexpr int kTrials = 200;
  for (int trial = 0; trial < kTrials; ++trial) {
    placed.on_device.Place(trial * 0.01, (trial + 1) * 0.01);
    const Vec3d point = random.Within(10);
    const auto is_near = [&](const Bounds& bounds) { return bounds.DistanceSquared(point) < 1; };
    std::vector<int32_t> expected;
    for (int32_t i = 0; i < view.count; ++i) {
      if (is_near(view.colliders[i].swept)) expected.push_back(i);
    }
    std::vector<int32_t> found;
    view.ForEachNear([&](const Bounds& bounds) { return ++tries, is_near(bounds); },
                     [&](int32_t i, const PlacedCollider&) { found.push_back(i); });
    ASSERT_EQ(found, expected);
    found_count += static_cast<int>(found.size());
  }
  EXPECT_GT(found_count, 2 * kTrials);
  EXPECT_LT(tries, kTrials * view.count / 10);
}

TEST(Hulls, AreInterruptedWithinQhull) {
  RandomPoints random;
  std::vector<Vec3d> points(100'000);
  for (Vec3d& point : points) point = DirectionOr(random.Within(1), Axis(0));
  const auto processor_time = [&](const absl::Status& verdict) {
    const std::clock_t start = std::clock();
    const InterruptScope scope([&] { return verdict; });
    EXPECT_EQ(scope.Run([&] { return HullOf(points) ? absl::OkStatus() : absl::UnknownError(""); }),
              verdict);
    return std::clock() - start;
  };
  EXPECT_LT(4 * processor_time(absl::CancelledError()), processor_time(absl::OkStatus()));
}

TEST(Meshes, AnswerAsBruteForceDoes) {
  RandomPoints random;
  IndexedMesh soup;
  for (int32_t i = 0; i < 900; i += 3) {
    const Vec3d centre = random.Within(0.2);
    for (int n = 0; n < 3; ++n) soup.vertices.push_back(centre + random.Within(0.05));
    soup.faces.push_back({i, i + 1, i + 2});
  }
  const Placed placed({{"soup", Shape(soup, {}), false, {}, kSearchRadius}});
  const Mesh& mesh = *placed.colliders[0].shape().mesh();
  for (int trial = 0; trial < 2000; ++trial) {
    const Vec3d from = random.Within(0.3);
    const Vec3d to = from + random.Within(0.1);
    double distance = kFar;
    double crossing = kFar;
    for (const Triangle& triangle : mesh.triangles()) {
      distance = Min(distance, Length(triangle.Closest(from) - from));
      crossing = Min(crossing, triangle.IntersectRay(from, to - from));
    }
    EXPECT_DOUBLE_EQ(mesh.bvh().Distance(from, kFar), distance);
    const int32_t crossed = mesh.bvh().FirstCrossed(from, to);
    EXPECT_EQ(crossed < 0 ? kFar : mesh.triangles()[crossed].IntersectRay(from, to - from),
              crossing > 1 ? kFar : crossing);
    const NearWalls walls(placed.on_device.view(), from, kSearchRadius);
    EXPECT_NEAR(walls.count() == 0 ? kSearchRadius : walls[0].surface.distance,
                Min(distance, kSearchRadius), 1e-12);
  }
}

TEST(Meshes, HaveAnInsideDespiteMixedWindingAndCracks) {
  IndexedMesh cube = Cube({}, 1, 3);
  for (size_t i = 0; i < cube.faces.size(); i += 3) std::swap(cube.faces[i][0], cube.faces[i][1]);
  RandomPoints random;
  for (Vec3d& vertex : cube.vertices) vertex += random.Within(1e-7);
  const Mesh mesh(cube);
  for (int trial = 0; trial < 500; ++trial) {
    const Vec3d offset = random.Within(0.8);
    EXPECT_EQ(mesh.Contains(offset + Vec3d{0.5, 0.5, 0.5}), Largest(Abs(offset)) < 0.5);
  }
  cube.faces.pop_back();
  EXPECT_FALSE(Mesh(cube).has_inside());
}

TEST(Meshes, UniteOverlappingShellsAndKeepCavities) {
  EXPECT_TRUE(Mesh(Cube({}, 1, 1, Cube({0.5, 0.5, 0.5}, 1))).Contains({0.7, 0.7, 0.7}));
  IndexedMesh cavity = Cube({0.25, 0.25, 0.25}, 0.5);
  for (auto& face : cavity.faces) std::swap(face[0], face[1]);
  const Mesh hollow(Cube({}, 1, 1, cavity));
  EXPECT_FALSE(hollow.Contains({0.5, 0.5, 0.5}));
  EXPECT_TRUE(hollow.Contains({0.1, 0.5, 0.5}));
}

TEST(DistanceFields, GrowWithTrianglesNotWithArea) {
  EXPECT_LT(BakeField(Mesh(Cube({}, 5000)), kSearchRadius).cells.size(), 5000);
}

TEST(Walls, CountFacesEdgesAndCornersHoweverTheyAreMeshed) {
  for (const int cuts : {1, 40}) {
    const Placed tank({{"tank", Shape(Cube({}, 0.2, cuts), {}), true, {}, kSearchRadius}});
    EXPECT_NEAR(WeightOfWalls(tank, {0.1, 0.1, 0.1}), 0, 1e-9);
    EXPECT_NEAR(WeightOfWalls(tank, {0.1, 0.01, 0.1}), 1, 1e-9);
    EXPECT_NEAR(WeightOfWalls(tank, {0.011, 0.01, 0.1}), 2, 1e-9);
    EXPECT_NEAR(WeightOfWalls(tank, {0.011, 0.01, 0.012}), 3, 1e-9);
    EXPECT_NEAR(WeightOfWalls(tank, {-0.005, -0.005, 0.1}), 1, 1e-9);
  }
}

TEST(Walls, CountOnceWhereCollidersCoincide) {
  const Placed both({{"tank", Shape(Cube({}, 1), {}), true, {}, kSearchRadius},
                     {"floor", Floor(), false, {}, kSearchRadius}});
  EXPECT_NEAR(WeightOfWalls(both, {0.5, 0.01, 0.5}), 1, 1e-9);
}

TEST(Contacts, UseTheLargerRestitutionAndTheGeometricMeanOfFriction) {
  const Placed floor({{"floor", Floor(), false, {0.8, 0.5}, kSearchRadius}});
  const auto rebound = [&](const Vec3d& velocity) {
    Sweep sweep({0, 0.1, 0}, Vec3d{0, 0.1, 0} + velocity, velocity, 0.01, {0.2, 0.25});
    sweep.Resolve(floor.on_device.view());
    EXPECT_NEAR(sweep.end().y, 0.01, 1e-12);
    return sweep.velocity();
  };
  // The normal impulse is 1.5 · 2, and friction takes 0.4 of that from the sliding speed.
  EXPECT_LT(Length(rebound({5, -2, 0}) - Vec3d{3.8, 1, 0}), 1e-12);
  EXPECT_LT(Length(rebound({1, -2, 0}) - Vec3d{0, 1, 0}), 1e-12);
}

TEST(Contacts, CatchAParticleThatAThinWallSweepsPast) {
  Motion fast;
  fast.translation.keys.push_back({1, {100, 0, 0}});
  const Placed wall({{"cube", Shape(Cube({-1, -0.5, -0.5}, 1), fast), false, {}, kSearchRadius}});
  Sweep sweep({5, 0, 0}, {5, 0, 0}, {}, 0.01, {});
  sweep.Resolve(wall.on_device.view());
  EXPECT_NEAR(sweep.end().x, 100.01, 1e-9);
  EXPECT_NEAR(sweep.velocity().x, 100, 1e-9);
}

TEST(Contacts, NeverLetAPathOutOfAClosedMeshEvenThroughItsEdges) {
  const Placed tank({{"tank", Shape(Cube({-1, -1, -1}, 2, 4), {}), true, {}, kSearchRadius}});
  RandomPoints random;
  for (int trial = 0; trial < 5000; ++trial) {
    // Every other path aims exactly at a vertex or an edge.
    const Vec3d start = trial % 2 == 0 ? Vec3d{} : random.Within(0.99);
    const Vec3d end =
        trial % 2 == 0 ? Cast<double>(Cast<int>(random.Within(5))) : random.Within(50);
    Sweep sweep(start, end, {}, 0.005, {});
    sweep.Resolve(tank.on_device.view());
    ASSERT_LT(Largest(Abs(sweep.end())), 1);
  }
}

}  // namespace
}  // namespace spindrift::test
