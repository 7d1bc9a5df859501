// Buoyancy and drag on what is thinner than a cell, under each of the liquid solvers.
#include <cmath>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <gmock/gmock.h>

#include "tests/harness/rigid.h"
#include "tests/harness/simulate.h"
#include "tests/harness/theory.h"
#include "tests/physics/known_miss.h"

namespace spindrift::test {
namespace {

// Returns a scene in which `objects`, each followed by a comma, come before the water in a tank.
std::string InTank(const Vec3d& size, const std::string& objects) {
  return absl::StrFormat(
      "{colliders: [{container: true, shape: {box: {min: [0, 0, 0], max: [%g, 1, %g]}}}], objects: "
      "[%s {name: water, fluid: {}, shape: {box: {min: [0, 0, 0], max: [%g, %g, %g]}}}]}",
      size.x, size.z, objects, size.x, size.y, size.z);
}

class Immersed : public testing::TestWithParam<std::string> {
 protected:
  static client::SceneFile Scene(const std::string& yaml, std::vector<std::string> overrides) {
    overrides.push_back("solver.fluid=" + GetParam());
    return SceneFrom(yaml, overrides);
  }
  static double SinkingSpeed(const Particles& frame, int32_t object) {
    return -Mean(Of(object, frame, frame.velocities)).y;
  }
};
INSTANTIATE_TEST_SUITE_P(Solver, Immersed, testing::Values("flip", "dfsph", "pbf", "wcsph"),
                         [](const auto& named) { return named.param; });

TEST_P(Immersed, PebbleSinksAtNewtonsSpeedAtAnySpacing) {
  const std::string scene = InTank(
      {0.104, 0.312, 0.104},
      "{name: a, rigid: {density: 2600}, shape: {sphere: {center: [0.05, 0.28, 0.055], radius: "
      "0.005}}},");
  for (const char* spacing : {"0.026", "0.013", "0.008"}) {
    const Particles last = Simulate(Scene(scene, {"frames=10", absl::StrCat("spacing=", spacing)}));
    // Under pbf and wcsph the whole pool is still bouncing, so the speed is relative to it.
    ExpectAgreement(absl::StrCat("Newton, a pebble's speed at a spacing of ", spacing),
                    SinkingSpeed(last, 0) - SinkingSpeed(last, 1),
                    std::sqrt(4.0 / 3 * 1.6 * 9.81 * 0.01 / 0.44), 0.1);
  }
}

TEST_P(Immersed, WireAndRodSinkAtTheSpeedOfACylinderInCrossflow) {
  // Both are steel, 5 mm thick, and lie off the axes.
  const std::string scene = InTank({0.24, 0.3, 0.12}, R"(
      {name: wire, rope: {density: 0.15, thickness: 0.005}, shape: {line: {from: [0.04, 0.26, 0.02], to: [0.08, 0.26, 0.1]}}},
      {name: rod, rigid: {density: 7639}, shape: {cylinder: {radius: 0.0025, height: 0.09}}, transform: {rotate: [90, 20, 0], translate: [0.18, 0.26, 0.06]}},)");
  const double net_weight = (0.15 - 1000 * M_PI * 0.0025 * 0.0025) * 9.81;
  const double expected = std::sqrt(2 * net_weight / (1000 * 1.1 * 0.005));
  for (const char* spacing : {"0.02", "0.012"}) {
    const Particles last = Simulate(Scene(scene, {"frames=8", absl::StrCat("spacing=", spacing)}));
    ExpectAgreement(absl::StrCat("Crossflow, a wire's speed at a spacing of ", spacing),
                    SinkingSpeed(last, 0), expected, 0.1);
    ExpectAgreement(absl::StrCat("Crossflow, a rod's speed at a spacing of ", spacing),
                    SinkingSpeed(last, 1), expected, 0.1);
  }
}

TEST_P(Immersed, BallSinksThroughHoneyAsStokesSays) {
  const std::string scene = InTank(
      {0.18, 0.18, 0.18},
      "{name: a, rigid: {density: 7800}, shape: {sphere: {center: [0.09, 0.1, 0.09], radius: "
      "0.004}}},");
  for (const char* spacing : {"0.02", "0.012"}) {
    const std::vector<Particles> frames =
        AllFrames(Scene(scene, {"frames=17", "objects.water.fluid.viscosity=10",
                                absl::StrCat("spacing=", spacing)}));
    const double speed = (frames[4].positions[0].y - frames[16].positions[0].y) / 0.5;
    // This is Faxén's factor for the walls of a tube as wide as the tank.
    const double walls = 1 - 2.104 * 0.008 / 0.18;
    const std::string what = absl::StrCat("Stokes, a ball's speed at a spacing of ", spacing);
    const double expected = walls * 6800 * 9.81 * 0.008 * 0.008 / (18 * 10);
    // Under dfsph the lattice relief stirs the liquid about as fast as the ball sinks.
    GetParam() == "dfsph" ? ExpectKnownMiss(what, speed, expected, 0.2, 0.35)
                          : ExpectAgreement(what, speed, expected, 0.2);
  }
}

TEST_P(Immersed, LightThingsLeaveTheFloorAndFloatSteadily) {
  const std::string scene = InTank({0.2, 0.12, 0.2}, R"(
      {name: foam, rigid: {density: 10}, shape: {sphere: {center: [0.05, 0.005, 0.05], radius: 0.005}}},
      {name: bead, rigid: {density: 700}, shape: {sphere: {center: [0.15, 0.005, 0.05], radius: 0.005}}},
      {name: cord, rope: {density: 0.001, thickness: 0.01}, shape: {line: {from: [0.04, 0.02, 0.1], to: [0.16, 0.04, 0.1]}}},
      {name: stick, rigid: {density: 500}, shape: {cylinder: {radius: 0.005, height: 0.1}}, transform: {rotate: [0, 0, 50], translate: [0.1, 0.06, 0.15]}},)");
  const Particles last =
      Simulate(Scene(scene, {"frames=49", "spacing=0.02"}), [](const Particles& frame) {
        for (int32_t object = 0; object < 4 && frame.header.time() > 1.5; ++object) {
          for (const Vec3d& p : Of(object, frame, frame.positions))
            EXPECT_NEAR(p.y, 0.12, 0.02) << object;
          EXPECT_NEAR(SinkingSpeed(frame, object), 0, 0.03) << object;
        }
      });
  // The stick has turned to lie flat.
  EXPECT_NEAR(AxesAt(last, 2).y.y, 0, 0.1);
}

TEST_P(Immersed, WaterBehindAThinWallLiftsNothing) {
  const Particles last = Simulate(Scene(R"({frames: 13, spacing: 0.02, colliders: [
        {container: true, shape: {box: {min: [0, 0, 0], max: [0.2, 1, 0.1]}}},
        {shape: {box: {min: [0.1, -1, -1], max: [0.102, 1, 1]}}}],
      objects: [{name: a, rigid: {density: 100}, shape: {sphere: {center: [0.105, 0.003, 0.05], radius: 0.003}}},
                {name: water, fluid: {}, shape: {box: {min: [0, 0, 0], max: [0.1, 0.12, 0.1]}}}]})",
                                        {}));
  EXPECT_NEAR(last.positions[0].y, 0.003, 0.001);
}

// A rod and a wire fly into a weightless block of water.
constexpr const char* kShotIntoWater = R"({frames: 4, spacing: 0.02, gravity: [0, 0, 0], objects: [
    {name: rod, velocity: [1, 0.2, 0], rigid: {mass: 0.05}, shape: {box: {min: [-0.01, 0.02, 0.03], max: [0, 0.16, 0.04]}}},
    {name: wire, velocity: [1, 0, 0], rope: {density: 0.5, thickness: 0.01}, shape: {line: {from: [0, 0.04, 0.09], to: [0, 0.08, 0.09]}}},
    {name: water, fluid: {}, shape: {box: {min: [0, 0, 0], max: [0.12, 0.12, 0.12]}}}]})";

TEST_P(Immersed, GivesTheLiquidTheMomentumThatItLoses) {
  const Particles last = Simulate(Scene(kShotIntoWater, {}));
  const std::vector<Vec3d> wire = Of(1, last, last.velocities);
  ASSERT_EQ(wire.size(), 3);
  const Vec3d water = Mean(Of(2, last, last.velocities)) * 1.728;
  const Vec3d total = last.velocities[0] * 0.05 + (wire[0] + wire[1] * 2 + wire[2]) * 0.005 + water;
  EXPECT_LT(Length(total - Vec3d{0.07, 0.01, 0}), 1e-5);
  EXPECT_GT(water.x, 0.02);
  // Only the rod's lower part is in the water, which holds it back.
  EXPECT_LT(SpinAt(last, 0).z, -1);
}

TEST_P(Immersed, GivesTheSameBitsOnAnyPartitions) {
  const client::SceneFile scene = Scene(kShotIntoWater, {"frames=3", "gravity=[0, -1, 0]"});
  v1::SessionOptions split;
  split.add_devices("strict:0");
  split.add_devices("strict:1");
  split.set_partitions(3);
  EXPECT_EQ(FrameHashes(scene, split), FrameHashes(scene));
}

TEST(ImmersedGrain, SlowsAsASphereOfItsVolumeUnderFlip) {
  const Particles last = Simulate(SceneFrom(
      InTank({0.32, 0.12, 0.12},
             "{name: a, velocity: [1, 0, 0], grains: {density: 8000}, shape: {box: {min: [0.02, "
             "0.04, 0.04], max: [0.04, 0.06, 0.06]}}},"),
      {"frames=7", "spacing=0.02", "gravity=[0, 0, 0]", "solver.fluid=flip"}));
  const double area = M_PI * std::pow(0.02 * std::cbrt(3 / (4 * M_PI)), 2);
  const double rate = 1000 * 0.44 * area / (2 * 8000 * std::pow(0.02, 3));
  ExpectAgreement("Newton, the speed that a grain loses", 1 - Of(0, last, last.velocities)[0].x,
                  1 - 1 / (1 + rate * last.header.time()), 0.15);
}

}  // namespace
}  // namespace spindrift::test
