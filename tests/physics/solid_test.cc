// Grains and quads, and friction for every solid.
#include <cmath>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "tests/harness/simulate.h"
#include "tests/harness/theory.h"

namespace spindrift::test {
namespace {

// The run-out (R - r) / r of a column of radius r = 0.1. R is the 99th percentile of the grains'
// distance from the axis, which leaves out stray grains.
double RunOut(const Particles& frame) {
  std::vector<double> radii;
  radii.reserve(frame.positions.size());
  for (const Vec3d& p : frame.positions) radii.push_back(std::hypot(p.x, p.z));
  std::sort(radii.begin(), radii.end());
  return radii[radii.size() * 99 / 100] / 0.1 - 1;
}

// Expects a run-out whose relative error from Lube's fit lies between `min_error` and `max_error`.
void ExpectRunOut(double aspect, double simulated, double min_error, double max_error) {
  const double fit = aspect < 1.7 ? 1.24 * aspect : 1.6 * std::sqrt(aspect);
  Curve{"A column of sand, Lube and others", "height / radius", "run-out / radius"}.Expect(
      aspect, simulated, fit, -min_error * fit, max_error * fit);
}

// kGrainFrictionFraction was fitted to this very column, so its run-out is not a prediction.
TEST(Sand, KeepsItsCalibratedRunOutAndThenStands) {
  double at_two_seconds = 0;
  const Particles last = Simulate(Example("sand-column"), [&](const Particles& frame) {
    if (frame.header.frame() == 49) at_two_seconds = Mean(frame.positions).y;
  });
  ExpectRunOut(2, RunOut(last), -0.05, 0.05);
  EXPECT_NEAR(Mean(last.positions).y / at_two_seconds, 1, 0.01);
}

TEST(Sand, FollowsLubeWhenTallFallsShortWhenSquatAndStandsWhenWet) {
  const auto run_out = [](double height, int cohesion) {
    return RunOut(Simulate(Example(
        "sand-column",
        {"frames=19", "spacing=0.011", absl::StrCat("objects.sand.grains.cohesion=", cohesion),
         absl::StrCat("objects.sand.shape.cylinder={radius: 0.1, height: ", height,
                      ", center: [0, ", height / 2, ", 0]}")})));
  };
  ExpectRunOut(1, run_out(0.1, 0), -0.25, -0.2);
  ExpectRunOut(3, run_out(0.3, 0), -0.05, 0.05);
  EXPECT_LT(run_out(0.1, 3000), 0.1);
}

TEST(Sand, StandsSixtyDeepWithoutSinkingOrShaking) {
  double early = 0;
  const Particles last = Simulate(
      SceneFrom(
          R"({frames: 61, spacing: 0.01, colliders: [{container: true, shape: {box: {min: [0, 0, 0], max: [0.06, 1, 0.06]}}}],
      objects: [{name: a, grains: {}, shape: {box: {min: [0, 0, 0], max: [0.06, 0.6, 0.06]}}}]})"),
      [&](const Particles& frame) {
        early = frame.header.frame() == 37 ? Mean(frame.positions).y : early;
      });
  EXPECT_NEAR(Mean(last.positions).y, early, 1e-4);
  EXPECT_LT(RootMeanSquare(last.velocities), 1e-3);
  // The grains fill 52% of the volume on their lattice, and at most 64% in a random packing.
  EXPECT_GT(early, 0.3 * 0.52 / 0.64);
}

struct Slider {
  std::string name, keys;
  bool is_planar = false;
};
void PrintTo(const Slider& slider, std::ostream* out) { *out << slider.name; }

class EverySolidOnASlope : public testing::TestWithParam<Slider> {
 protected:
  // Returns the solid's mean position along the slope at intervals of half a second. The `$` in its
  // keys is replaced by `friction`.
  static std::vector<double> Slide(double degrees, const std::string& friction) {
    const double angle = degrees * M_PI / 180;
    std::string keys = GetParam().keys;
    keys.replace(keys.find('$'), 1, friction);
    std::vector<double> positions;
    Simulate(
        SceneFrom(absl::StrCat(
            "{frames: 4, fps: 2, spacing: 0.02, planar: ", GetParam().is_planar ? "true" : "false",
            ", gravity: [", 9.81 * std::sin(angle), ", ", -9.81 * std::cos(angle),
            ", 0], colliders: [{shape: {plane: {}}}], objects: [{name: a, ", keys, "}]}")),
        [&](const Particles& frame) { positions.push_back(Mean(frame.positions).x); });
    return positions;
  }
};
INSTANTIATE_TEST_SUITE_P(
    Material, EverySolidOnASlope,
    testing::Values(
        Slider{"grains", "grains: {$}, shape: {box: {min: [0, 0, 0], max: [0.02, 0.02, 0.02]}}"},
        Slider{
            "cloth",
            "cloth: {$}, shape: {sheet: {origin: [0, 0.01, 0], u: [0.1, 0, 0], v: [0, 0, 0.1]}}"},
        Slider{"rope", "rope: {$}, shape: {line: {from: [0, 0.01, 0], to: [0.2, 0.01, 0.1]}}"},
        Slider{"shape_matched",
               "shape_matched: {$}, shape: {box: {min: [0, 0, 0], max: [0.16, 0.06, 0.1]}}"},
        Slider{"soft",
               "shape_matched: {$, stiffness: 1e6}, shape: {box: {min: [0, 0, 0], max: [0.16, "
               "0.06, 0.1]}}"},
        Slider{
            "quads",
            "quads: {$}, shape: {sheet: {origin: [0, 0.006, 0], u: [0.2, 0, 0], v: [0, 0.06, 0]}}",
            true}),
    testing::PrintToStringParamName());

TEST_P(EverySolidOnASlope, HoldsOrSlidesAsCoulombSays) {
  const std::vector<double> held = Slide(25, "friction: 0.5");
  EXPECT_NEAR(held[3], held[1], 2e-6);
  const std::vector<double> slid = Slide(35, "friction: 0.5");
  const double acceleration = 9.81 * (std::sin(35 * M_PI / 180) - 0.5 * std::cos(35 * M_PI / 180));
  ExpectAgreement("Coulomb, on a slope", (slid[3] - 2 * slid[2] + slid[1]) * 4, acceleration, 0.02);
}

TEST(ClothOnCloth, HoldsOrSlidesAsCoulombSays) {
  const auto slid = [](double degrees) {
    const Particles last =
        Simulate(SceneFrom(R"({frames: 25, spacing: 0.02, objects: [
        {name: a, cloth: {}, shape: {sheet: {origin: [-0.05, 0.02, 0], u: [0.1, 0, 0], v: [0, 0, 0.1]}}},
        {name: b, cloth: {}, shape: {sheet: {origin: [-0.1, 0, -0.055], u: [1.2, 0, 0], v: [0, 0, 0.2]}}, pins: [{shape: {plane: {}}}]}]})",
                           {absl::StrCat("gravity=[", 9.81 * std::sin(degrees * M_PI / 180), ", ",
                                         -9.81 * std::cos(degrees * M_PI / 180), ", 0]")}));
    return Mean(Of(0, last, last.positions)).x;
  };
  EXPECT_LT(slid(20), 1e-3);
  const double acceleration = 9.81 * (std::sin(35 * M_PI / 180) - 0.5 * std::cos(35 * M_PI / 180));
  ExpectAgreement("Coulomb, cloth on cloth", slid(35), acceleration / 2, 0.02);
}

TEST(StaticFriction, HoldsAGrainThatSlidingFrictionWouldNot) {
  // The sideways load rises slowly to 0.6 of the weight, because a jolt would break the grain
  // loose. Against the floor's 0.5, a static friction of 0.98 gives a geometric mean of 0.7.
  const auto slid = [](const std::string& keys) {
    return Simulate(SceneFrom("{frames: 49, spacing: 0.02, colliders: [{shape: {plane: {}}}], "
                              "objects: [{name: a, shape: {box: "
                              "{min: [0, 0, 0], max: [0.02, 0.02, 0.02]}}, grains: {friction: 0.5" +
                              keys +
                              "}}], fields: [{expression: '[5.886 * min(time, 1), 0, 0]'}]}"))
        .positions.at(0)
        .x;
  };
  EXPECT_LT(slid(", static_friction: 0.98"), 0.015);
  EXPECT_GT(slid(""), 0.4);
}

// How far a point is inside the quad whose corners start at `first`.
double DepthIn(const std::vector<Vec3d>& corners, size_t first, const Vec3d& p) {
  double depth = kFar;
  for (size_t i = 0; i < 4; ++i) {
    const Vec3d& from = corners[first + i];
    depth = Min(depth, Cross(DirectionOr(corners[first + (i + 1) % 4] - from, {}), p - from).z);
  }
  return depth;
}

TEST(Quads, PileUpAndComeToRest) {
  const Particles last = Simulate(Example("quads"), [](const Particles& frame) {
    for (const Vec3d& p : frame.positions) ASSERT_EQ(p.z, 0);
  });
  const std::vector<Vec3d>& p = last.positions;
  ASSERT_EQ(p.size(), 1024);
  EXPECT_EQ(last.surfaces.at(0).faces.size(), 256);
  for (size_t i = 0; i < p.size(); ++i) {
    ASSERT_TRUE(p[i].x > 0 && p[i].x < 4.8 && p[i].y > 0 && Length(last.velocities[i]) < 0.01) << i;
    for (size_t first = 0; first < p.size(); first += 4) {
      if (first == i) {
        ASSERT_NEAR(Cross(p[i + 2] - p[i], p[i + 3] - p[i + 1]).z / 2 / 0.02, 1, 0.05);
      } else if (first != i / 4 * 4 && Length(p[first] - p[i]) < 0.3) {
        ASSERT_LT(DepthIn(p, first, p[i]), 0.005);
      }
    }
  }
}

TEST(Quads, RestTheirEdgesOnACollidersCornerAndTakeRandomSizes) {
  const Particles plank = Simulate(SceneFrom(
      R"({planar: true, frames: 25, colliders: [{shape: {box: {min: [-0.1, -1, -1], max: [0.1, 0, 1]}}}],
      objects: [{name: a, quads: {}, shape: {sheet: {origin: [-0.3, 0.05, 0], u: [0.6, 0, 0], v: [0, 0.1, 0]}}}]})"));
  ASSERT_EQ(plank.ids.size(), 4);
  EXPECT_NEAR(Mean(plank.positions).y, 0.05, 0.005);
  const Particles seeds =
      Simulate(Example("quads", {"frames=1",
                                 "objects.tiles.copies={random: {count: 50, min: {size: 0.5}, "
                                 "max: {size: 2, position: [4, 5, 0], rotation: [0, 0, 90]}}}"}));
  std::vector<Vec3d> sides;
  for (size_t i = 0; i < seeds.ids.size(); i += 4)
    sides.push_back({Length(seeds.positions[i + 1] - seeds.positions[i])});
  ASSERT_EQ(sides.size(), 50);
  EXPECT_NEAR(Mean(sides).x, 0.25, 4 * 0.0866 / std::sqrt(50));
}

}  // namespace
}  // namespace spindrift::test
