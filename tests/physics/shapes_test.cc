#include <cmath>
#include <numbers>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "tests/harness/simulate.h"

namespace spindrift::test {
namespace {

using std::numbers::pi;

struct Solid {
  std::string name, yaml;
  double volume;
  // Written apart from the engine's geometry.
  std::function<bool(const Vec3d&)> contains;
};

void PrintTo(const Solid& solid, std::ostream* out) { *out << solid.name; }

class EverySolid : public testing::TestWithParam<Solid> {};
INSTANTIATE_TEST_SUITE_P(
    Shape, EverySolid,
    testing::Values(
        Solid{"box", "shape: {box: {min: [-0.2, -0.1, -0.2], max: [0.2, 0.1, 0.2]}}", 0.032,
              [](const Vec3d& p) { return Max(Abs(p.x), Abs(p.z)) < 0.2 && Abs(p.y) < 0.1; }},
        Solid{"sphere", "shape: {sphere: {radius: 0.2}}", 4 * pi / 3 * 0.008,
              [](const Vec3d& p) { return Length(p) < 0.2; }},
        Solid{"ellipsoid", "shape: {sphere: {radius: 0.1}}, transform: {scale: [2, 1, 3]}",
              8 * pi * 0.001,
              [](const Vec3d& p) {
                return Length({p.x / 2, p.y, p.z / 3}) < 0.1;
              }},
        Solid{"capsule", "shape: {capsule: {radius: 0.12, height: 0.2, axis: [5, 0, 0]}}",
              pi * 0.0144 * (0.2 + 0.16),
              [](const Vec3d& p) {
                return Length({Max(Abs(p.x) - 0.1, 0.0), p.y, p.z}) < 0.12;
              }},
        Solid{"cylinder",
              "shape: {cylinder: {radius: 0.15, height: 0.4}}, transform: {rotate: [90, 0, 0]}",
              pi * 0.0225 * 0.4,
              [](const Vec3d& p) { return std::hypot(p.x, p.y) < 0.15 && Abs(p.z) < 0.2; }},
        Solid{
            "cone", "shape: {cone: {radius: 0.25, height: 0.4, axis: [0, -1, 0]}}",
            pi * 0.0625 * 0.4 / 3,
            [](const Vec3d& p) { return p.y < 0.2 && std::hypot(p.x, p.z) < (p.y + 0.2) * 0.625; }},
        Solid{"mesh",
              "shape: {mesh: {file: ../tests/fixtures/meshes/box.stl}}, "
              "transform: {scale: [-0.4, 0.1, 0.1], translate: [0.2, -0.1, -0.15]}",
              0.024,
              [](const Vec3d& p) { return Abs(p.x) < 0.2 && Abs(p.y) < 0.1 && Abs(p.z) < 0.15; }}),
    testing::PrintToStringParamName());

int64_t CountInside(const Solid& solid, const Particles& frame) {
  return std::ranges::count_if(frame.positions, solid.contains);
}

TEST_P(EverySolid, IsFilledWithItsVolume) {
  const Particles seeds = Simulate(SceneFrom(
      "{frames: 1, spacing: 0.01, objects: [{name: a, fluid: {}, " + GetParam().yaml + "}]}"));
  EXPECT_NEAR(static_cast<double>(seeds.positions.size()) * 1e-6 / GetParam().volume, 1, 0.02);
  EXPECT_EQ(CountInside(GetParam(), seeds), seeds.positions.size());
}

TEST_P(EverySolid, IsNeitherSeededInNorEntered) {
  Simulate(
      SceneFrom(
          R"({frames: 10, spacing: 0.025, objects: [{name: a, fluid: {}, velocity: [0.3, -3, 0],
      shape: {box: {min: [-0.3, -0.1, -0.3], max: [0.3, 0.4, 0.3]}}}], colliders: [{)" +
          GetParam().yaml + "}]}"),
      [](const Particles& frame) { EXPECT_EQ(CountInside(GetParam(), frame), 0); });
}

TEST_P(EverySolid, HoldsWaterAsAContainer) {
  const Particles last = Simulate(
      SceneFrom(R"({frames: 19, spacing: 0.02, objects: [{name: a, fluid: {}, velocity: [4, 0, 1],
      shape: {box: {min: [-1, -0.04, -1], max: [1, 0.08, 1]}}}], colliders: [{container: true, )" +
                GetParam().yaml + "}]}"),
      [](const Particles& frame) {
        EXPECT_EQ(CountInside(GetParam(), frame), frame.positions.size());
      });
  EXPECT_LT(last.header.compression(), 0.001);
  EXPECT_LT(RootMeanSquare(last.velocities), 1);
}

TEST(Colliders, StopWaterAt200MetresASecondHoweverThin) {
  for (const std::string wall : {"{shape: {mesh: {file: cup.obj}}, transform: {scale: 100}}",
                                 "{shape: {box: {min: [-20, -1e-6, -20], max: [20, 0, 20]}}}"}) {
    for (const int side : {1, -1}) {
      Simulate(SceneFrom(absl::StrCat(
                   "{frames: 4, fps: 200, spacing: 0.05, colliders: [", wall,
                   "], objects: [{name: a, fluid: {}, velocity: [0, ", -200 * side,
                   ", 0], shape: {sphere: {radius: 0.2, center: [0, ", side, ", 0]}}}]}")),
               [&](const Particles& frame) {
                 for (const Vec3d& p : frame.positions) ASSERT_GT(p.y * side, 0);
               });
    }
  }
}

TEST(Colliders, BounceADropToRestitutionSquaredOfItsHeight) {
  double peak = 0;
  Simulate(
      SceneFrom(
          R"({frames: 100, fps: 100, spacing: 0.004, colliders: [{shape: {plane: {}}, restitution: 0.7}],
      objects: [{name: a, fluid: {viscosity: 0}, shape: {sphere: {center: [0, 1, 0], radius: 0.0021}}}]})"),
      [&](const Particles& frame) {
        if (frame.header.time() > 0.5) peak = Max(peak, frame.positions.at(0).y);
      });
  EXPECT_NEAR(peak, 0.49, 0.01);
}

TEST(Colliders, MayBeSeveralContainersEachWithItsOwnWater) {
  const Particles last = Simulate(SceneFrom(R"(
frames: 10
spacing: 0.025
objects: [{name: a, fluid: {}, shape: {box: {min: [0, 0.1, 0], max: [0.6, 0.2, 0.2]}}}]
colliders:
  - {container: true, shape: {box: {min: [0, 0, 0], max: [0.2, 1, 0.2]}}}
  - {container: true, shape: {box: {min: [0.4, 0, 0], max: [0.6, 1, 0.2]}}}
)"));
  EXPECT_EQ(last.positions.size(), 2 * 8 * 8 * 4);
  EXPECT_LT(Length(Mean(last.positions) - Vec3d{0.3, 0.05, 0.1}), 0.01);
}

TEST(Seeding, PutsPointsOnTheLatticeAndGivesOverlapsToTheEarlierObject) {
  const Particles seeds = Simulate(SceneFrom(R"(
frames: 1
spacing: 0.1
objects:
  - {name: a, fluid: {}, shape: {box: {min: [1, 2, 3], max: [1.4, 2.1, 3.1]}}}
  - {name: b, fluid: {}, shape: {box: {min: [1.2, 2, 3], max: [1.56, 2.14, 3.1]}}}
)"));
  EXPECT_THAT(seeds.objects, testing::ElementsAre(0, 0, 0, 0, 1, 1));
  for (int i = 0; i < std::ssize(seeds.positions); ++i) {
    EXPECT_LT(Length(seeds.positions[i] - Vec3d{1.05 + 0.1 * i, 2.05, 3.05}), 1e-6);
  }
}

}  // namespace
}  // namespace spindrift::test
