// A liquid's properties and its coupling with solids, under each of the liquid solvers.
#include <cmath>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "tests/harness/simulate.h"
#include "tests/harness/theory.h"
#include "tests/physics/known_miss.h"

namespace spindrift::test {
namespace {

class EverySolver : public testing::TestWithParam<std::string> {
 protected:
  static client::SceneFile Scene(const std::string& yaml, std::vector<std::string> overrides = {}) {
    overrides.push_back("solver.fluid=" + GetParam());
    return SceneFrom(yaml, overrides);
  }
};
INSTANTIATE_TEST_SUITE_P(Solver, EverySolver, testing::Values("flip", "dfsph", "pbf", "wcsph"),
                         [](const auto& named) { return named.param; });

// These tests pin what the SPH solvers get wrong.
class EverySphSolver : public EverySolver {};
INSTANTIATE_TEST_SUITE_P(Solver, EverySphSolver, testing::Values("dfsph", "pbf", "wcsph"),
                         [](const auto& named) { return named.param; });

// Runs the example with a smaller raft in a smaller tank, which takes a fraction of the time.
void ExpectARaftToFloatAndAStoneToSink(const std::string& example, const std::string& solver) {
  const client::SceneFile scene =
      Example(example, {"solver.fluid=" + solver, "spacing=0.025",
                        "objects.water.shape.box.max=[0.65, 0.2, 0.4]",
                        "colliders.tank.shape.box.max=[0.65, 1, 0.4]",
                        "objects.raft.shape.box={min: [0.05, 0.22, 0.05], max: [0.35, 0.42, 0.35]}",
                        "objects.stone.shape.sphere.center=[0.52, 0.32, 0.2]"});
  std::vector<Vec3d> heights;
  Simulate(scene, [&](const Particles& frame) {
    if (frame.header.time() > 4)
      heights.push_back(
          {Mean(Of(1, frame, frame.positions)).y, Mean(Of(2, frame, frame.positions)).y});
  });
  // The raft is 0.2 m high and half as dense as water, so 0.1 m of it should be under the level
  // to which the two bodies raise the water.
  const double displaced = 0.3 * 0.3 * 0.1 + 4 * M_PI / 3 * std::pow(0.08, 3);
  const double level = 0.2 + displaced / (0.65 * 0.4);
  ExpectAgreement("Archimedes, the raft's draught in " + example, level - (Mean(heights).x - 0.1),
                  0.1, 0.05);
  EXPECT_LT(Mean(heights).y, 0.11);
}

TEST_P(EverySolver, FloatsARaftAndSinksAStone) {
  ExpectARaftToFloatAndAStoneToSink("floating", GetParam());
}

TEST_P(EverySolver, FloatsARigidRaftAndSinksARigidStone) {
  ExpectARaftToFloatAndAStoneToSink("floating-rigid", GetParam());
}

TEST_P(EverySolver, BuoysASphereByTheWeightOfItsVolume) {
  // The sphere is twice as dense as water, and hangs on a spring that measures the lift.
  const Particles last = Simulate(Scene(R"({frames: 31, spacing: 0.02,
      colliders: [{container: true, shape: {box: {min: [0, 0, 0], max: [0.36, 1, 0.36]}}}],
      objects: [{name: a, shape: {sphere: {center: [0.18, 0.19, 0.18], radius: 0.1}}, rigid: {density: 2000}},
                {name: water, shape: {box: {min: [0, 0, 0], max: [0.36, 0.36, 0.36]}}, fluid: {}}],
      joints: [{bodies: a, slider: {axis: [0, 1, 0], stiffness: 4000, damping: 300}}]})"));
  const double weight = 4 * M_PI / 3 * 9.81;
  const double lift = 2 * weight - 4000 * (0.19 - last.positions[0].y);
  if (GetParam() == "flip")
    return ExpectAgreement("Archimedes, the lift on a sphere", lift, weight, 0.02);
  ExpectKnownMiss("Archimedes, the lift on a sphere", lift, weight, 0.04, 0.09);
}

TEST(RigidBodies, RestOnSandAndCarryItThoughTheyAreLight) {
  const Particles last = Simulate(SceneFrom(R"({frames: 49, spacing: 0.02,
      colliders: [{container: true, shape: {box: {min: [0, 0, 0], max: [0.2, 1, 0.2]}}}],
      objects: [{name: board, shape: {box: {min: [0, 0, 0], max: [0.2, 0.04, 0.2]}}, rigid: {density: 100}},
                {name: lid, shape: {box: {min: [0.02, 0.2, 0.02], max: [0.18, 0.24, 0.18]}}, rigid: {}},
                {name: sand, shape: {box: {min: [0, 0.06, 0], max: [0.2, 0.16, 0.2]}}, grains: {}}]})"));
  EXPECT_NEAR(last.positions[0].y, 0.02, 1e-3);
  for (const Vec3d& p : Of(2, last, last.positions)) ASSERT_GT(p.y, 0.048);
  // The lid's centre is above the board by five layers of grains, loosely or closely packed, plus
  // half its own thickness.
  EXPECT_NEAR(last.positions[1].y, 0.152, 0.012);
  EXPECT_LT(RootMeanSquare(last.velocities), 0.005);
}

TEST_P(EverySolver, LosesNoWaterFromAHammockInTenSeconds) {
  // The hammock is a bag 0.4 m wide, pinned at its rim.
  const Particles last = Simulate(Scene(R"(frames: 241
spacing: 0.03
objects:
  - {name: water, fluid: {}, shape: {box: {min: [-0.15, 0.03, -0.15], max: [0.15, 0.15, 0.15]}}}
  - {name: hammock, cloth: {}, shape: {mesh: {file: cup.obj}}, transform: {scale: [1, 0.2, 1]}, pins: [{shape: {plane: {point: [0, 0.28, 0], normal: [0, -1, 0]}}}]})"));
  const std::vector<Vec3d> water = Of(0, last, last.positions);
  ASSERT_EQ(water.size(), 400);
  const double bottom = std::ranges::min(Of(1, last, last.positions), {}, &Vec3d::y).y;
  EXPECT_LT(bottom, -0.01);
  for (const Vec3d& p : water) ASSERT_TRUE(p.y > bottom && std::hypot(p.x, p.z) < 0.3);
  EXPECT_LT(RootMeanSquare(Of(0, last, last.velocities)), 0.1);
}

struct Thrown {
  std::string keys;
  double mass;
};

TEST_P(EverySolver, ConservesMomentumWhenAnyTwoMaterialsCollide) {
  const std::string cube = "shape: {box: {min: [-0.04, -0.04, -0.04], max: [0.04, 0.04, 0.04]}}, ";
  const std::vector<Thrown> all = {
      {cube + "fluid: {}", 0.512},
      {cube + "grains: {density: 1500}", 0.768},
      {cube + "rigid: {density: 700}", 0.3584},
      {cube + "shape_matched: {density: 700}", 0.3584},
      {cube + "shape_matched: {stiffness: 1e5}", 0.512},
      {"shape: {sheet: {origin: [0, -0.06, -0.06], u: [0, 0.12, 0], v: [0, 0, 0.12]}}, cloth: "
       "{density: 10}",
       0.144},
      {"shape: {line: {from: [0, -0.06, 0], to: [0, 0.06, 0]}}, rope: {density: 1}", 0.12}};
  // A particle at the edge of a sheet or the end of a line has half the mass.
  const auto mean = [](size_t material, const std::vector<Vec3d>& velocities) {
    if (material < 5) return Mean(velocities);
    const auto weight = [](size_t i) { return i % 6 == 0 ? 1.0 / 12 : 1.0 / 6; };
    Vec3d sum = {};
    for (size_t i = 0; i < velocities.size(); ++i)
      sum += velocities[i] * (weight(i % 7) * (material == 5 ? weight(i / 7) : 1));
    return sum;
  };
  // The solver makes a difference only to the pairs that have the liquid.
  for (size_t a = 0; a < (GetParam() == "dfsph" ? all.size() : 1); ++a) {
    for (size_t b = a; b < all.size(); ++b) {
      const std::string scene = absl::StrCat(
          "{frames: 7, spacing: 0.02, gravity: [0, 0, 0], objects: [{name: a, velocity: [1, 0, "
          "0], ",
          all[a].keys,
          "}, {name: b, transform: {rotate: [70, 0, 0], translate: [0.12, 0.005, 0]}, ",
          all[b].keys, "}]}");
      const Particles last = Simulate(
          Scene(scene, b < 5 ? std::vector<std::string>{"objects.b.transform.rotate=[0, 0, 0]"}
                             : std::vector<std::string>{}));
      const Vec3d second = mean(b, Of(1, last, last.velocities));
      const Vec3d momentum =
          mean(a, Of(0, last, last.velocities)) * all[a].mass + second * all[b].mass;
      EXPECT_LT(Length(momentum / all[a].mass - Axis(0)), 1e-3) << scene;
      EXPECT_GT(second.x, 0.03) << scene;
    }
  }
}

TEST_P(EverySolver, LetsGroupsPassThroughEachOther) {
  for (const char* other : {"fluid: {}", "shape_matched: {}"}) {
    const Particles last =
        Simulate(Scene(absl::StrCat(R"({frames: 7, spacing: 0.02, gravity: [0, 0, 0], objects: [
        {name: a, fluid: {}, ignores: ghosts, velocity: [1, 0, 0], shape: {box: {min: [0, 0, 0], max: [0.08, 0.08, 0.08]}}},
        {name: b, group: ghosts, shape: {box: {min: [0.1, 0, 0], max: [0.18, 0.08, 0.08]}}, )",
                                    other, "}]}")));
    EXPECT_LT(Length(Mean(Of(0, last, last.velocities)) - Axis(0)), 1e-4);
    EXPECT_LT(RootMeanSquare(Of(1, last, last.velocities)), 1e-3);
  }
}

TEST_P(EverySolver, FlowsBetweenPlatesAsPoiseuilleSays) {
  // The second liquid is so viscous that an explicit step would need 300 passes.
  for (const double viscosity : {20, 1000}) {
    const Particles last = Simulate(Scene(R"({frames: 3, spacing: 0.005, gravity: [1, 0, 0],
        colliders: [{container: true, shape: {box: {min: [-1, 0, -1], max: [1, 0.04, 1]}}}],
        objects: [{name: a, shape: {box: {min: [-0.08, 0, -0.08], max: [0.08, 0.04, 0.08]}}}]})",
                                          {absl::StrCat("objects.a.fluid.viscosity=", viscosity)}));
    const Curve curve{"Between plates, Poiseuille", "height, m", "speed / that in the middle"};
    const double max_speed = 1000 * 0.04 * 0.04 / (8 * viscosity);
    for (size_t i = 0; i < last.ids.size(); ++i) {
      const Vec3d& p = last.positions[i];
      if (Max(Abs(p.x), Abs(p.z)) > 0.01) continue;
      curve.Expect(p.y, last.velocities[i].x / max_speed, 4 * p.y * (0.04 - p.y) / 0.0016, 0.05);
    }
  }
}

// Returns the speed of a shear-thinning liquid in the middle of a gap, over that of a power law.
double RelativePowerLawSpeed(const std::string& solver, const std::string& spacing) {
  const Particles last = Simulate(SceneFrom(R"({frames: 25, gravity: [0.5, 0, 0], planar: true,
      colliders: [{container: true, shape: {box: {min: [-1, 0, -1], max: [1, 0.08, 1]}}}],
      objects: [{name: a, shape: {box: {min: [-0.3, 0, -1], max: [0.3, 0.08, 1]}}, fluid: {viscosity: 100, shear_thinning: {rate: 0.01}}}]})",
                                            {"solver.fluid=" + solver, "spacing=" + spacing}));
  // The flow is steady after a second. It is measured far from the liquid's two ends, which slump.
  double fastest = 0;
  for (size_t i = 0; i < last.ids.size(); ++i) {
    if (Abs(last.positions[i].x) < 0.03) fastest = Max(fastest, last.velocities[i].x);
  }
  // With an index of a half, the stress is K · √(shear rate), where K = 100 · √0.01. The middle of
  // a gap of 2 · h then flows at (ρ · g / K)² · h³ / 3.
  return fastest / (std::pow(1000 * 0.5 / 10, 2) * std::pow(0.04, 3) / 3);
}

TEST_P(EverySolver, ThinsUnderShearAsAPowerLawWith16ParticlesAcrossAGap) {
  ExpectAgreement("Power law, 16 particles across the gap",
                  RelativePowerLawSpeed(GetParam(), "0.005"), 1, 0.03);
}

TEST_P(EverySphSolver, ThinsUnderShearTooLittleWith8ParticlesAcrossAGap) {
  ExpectKnownMiss("Power law, 8 particles across the gap",
                  RelativePowerLawSpeed(GetParam(), "0.01"), 1, -0.17, -0.15);
}

// Water at rest without gravity, stretched along x. Each particle stands for a cubic millimetre.
constexpr const char* kFreeDrop = R"({spacing: 0.001, gravity: [0, 0, 0],
    objects: [{name: a, shape: {box: {min: [-0.008, -0.005, -0.005], max: [0.008, 0.005, 0.005]}}, fluid: {surface_tension: 0.07}}]})";

// The radius of a sphere with the volume of a drop whose spacing is a millimetre.
double DropRadius(const Particles& drop) {
  return std::cbrt(static_cast<double>(drop.ids.size()) * 1e-9 * 3 / (4 * M_PI));
}

// A drop's second moment along x, over the mean of those along y and z. It is 1 for a sphere.
double DropElongation(const Particles& drop) {
  Vec3d squares = {};
  for (const Vec3d& p : drop.positions) squares += Times(p, p);
  return 2 * squares.x / (squares.y + squares.z);
}

TEST_P(EverySolver, RoundsAFreeDrop) {
  const Particles last = Simulate(Scene(kFreeDrop, {"frames=51", "fps=100"}));
  ASSERT_EQ(last.ids.size(), 1600);
  EXPECT_NEAR(DropElongation(last), 1, 0.06);
  for (const Vec3d& p : last.positions) ASSERT_LT(Length(p), DropRadius(last));
  EXPECT_LT(Length(Mean(last.velocities)), 1e-5);
}

// Returns a drop's half period over Rayleigh's. It is released at one extreme, so it should be
// flattest half a period later.
double RelativeHalfPeriod(const std::string& solver, std::vector<std::string> overrides) {
  overrides.insert(overrides.end(), {"solver.fluid=" + solver, "frames=36", "fps=250"});
  std::pair<double, double> flattest = {kFar, 0};
  const Particles last = Simulate(SceneFrom(kFreeDrop, overrides), [&](const Particles& frame) {
    flattest = std::min(flattest, {DropElongation(frame), frame.header.time()});
  });
  EXPECT_LT(flattest.first, 1);
  EXPECT_LT(flattest.second, last.header.time());
  return flattest.second / (M_PI * std::sqrt(1000 * std::pow(DropRadius(last), 3) / (8 * 0.07)));
}

TEST(Flip, OscillatesAFreeDropAsRayleighSays) {
  ExpectAgreement("Rayleigh, the half period of a box of 1,600 particles under flip",
                  RelativeHalfPeriod("flip", {}), 1, 0.1);
  ExpectAgreement("Rayleigh, the half period of an ellipsoid of 1,700 under flip",
                  RelativeHalfPeriod("flip", {"objects.a.shape={sphere: {radius: 0.007}}",
                                              "objects.a.transform.scale=[1.2, 1, 1]"}),
                  1, 0.1);
}

TEST_P(EverySphSolver, OscillatesAFreeDropMoreSlowlyThanRayleighSays) {
  ExpectKnownMiss("Rayleigh, the half period of a box of 1,600 particles",
                  RelativeHalfPeriod(GetParam(), {}), 1, 0.24, 0.35);
  ExpectKnownMiss("Rayleigh, the half period of an ellipsoid of 432",
                  RelativeHalfPeriod(GetParam(), {"objects.a.shape={sphere: {radius: 0.004}}",
                                                  "objects.a.transform.scale=[1.5, 1, 1]"}),
                  1, 0.55, 1.1);
}

// The height of the centroid of a spherical cap that has the volume of a sphere of this radius, and
// meets the floor at an angle with this cosine.
double CapCentroidHeight(double sphere_radius, double cosine) {
  const double radius = sphere_radius * std::cbrt(4 / (2 - 3 * cosine + std::pow(cosine, 3)));
  const double height = radius * (1 - cosine);
  return height * (4 * radius - height) / (4 * (3 * radius - height));
}

// Returns the height of a resting drop's centroid, over that of the cap that Young's law gives.
double RelativeDropHeight(const std::string& solver, double adhesion, double floor = 0) {
  constexpr const char* kDrop = R"(frames: 35
spacing: 0.001
gravity: [0, -0.1, 0]
colliders: [{shape: {plane: {}}}]
objects: [{name: a, shape: {sphere: {center: [0, 0.0047, 0], radius: 0.005}}, fluid: {surface_tension: 0.07, viscosity: 0.005}}])";
  // The drop wobbles and is slow to come to rest, so this is the mean of the last ten frames.
  double height = 0;
  const Particles last = Simulate(
      SceneFrom(kDrop,
                {"solver.fluid=" + solver, absl::StrCat("objects.a.fluid.adhesion=", adhesion),
                 absl::StrCat("objects.a.transform.translate=[0, ", floor, ", 0]"),
                 absl::StrCat("colliders.0.transform.translate=[0, ", floor, ", 0]")}),
      [&](const Particles& frame) {
        if (frame.header.frame() > 25) height += (Mean(frame.positions).y - floor) / 10;
      });
  return height / CapCentroidHeight(DropRadius(last), adhesion / 0.07 - 1);
}

TEST_P(EverySolver, SpreadsADropAsYoungSaysAt120DegreesAndNotAtAllWithoutAdhesion) {
  ExpectAgreement("Young, a drop's height at 120°", RelativeDropHeight(GetParam(), 0.035), 1, 0.05);
  // Nothing holds this drop to the floor, so it may still be bouncing.
  EXPECT_GT(RelativeDropHeight(GetParam(), 0), 0.95);
}

TEST(Flip, SpreadsADropAsYoungSaysAt90Degrees) {
  ExpectAgreement("Young, a drop's height at 90° under flip", RelativeDropHeight("flip", 0.07), 1,
                  0.05);
}

TEST(Flip, SpreadsADropOnAFloorThatCutsItsCells) {
  ExpectAgreement("Young, a drop's height at 90° between cells",
                  RelativeDropHeight("flip", 0.07, 0.0017), 1, 0.05);
  ExpectKnownMiss("Young, a drop's height at 120° between cells",
                  RelativeDropHeight("flip", 0.035, 0.0013), 1, -0.09, -0.05);
}

TEST_P(EverySphSolver, SpreadsADropLessThanYoungSaysAt90Degrees) {
  ExpectKnownMiss("Young, a drop's height at 90°", RelativeDropHeight(GetParam(), 0.07), 1, 0.24,
                  0.33);
}

TEST_P(EverySolver, LiftsOilOverWater) {
  const Particles last = Simulate(Scene(R"({frames: 121, spacing: 0.01, planar: true,
      colliders: [{container: true, shape: {box: {min: [0, 0, -1], max: [0.3, 1, 1]}}}],
      objects: [{name: oil, shape: {box: {min: [0.03, 0.02, -1], max: [0.23, 0.17, 1]}}, fluid: {density: 600}},
                {name: water, shape: {box: {min: [0, 0, -1], max: [0.3, 0.3, 1]}}, fluid: {}}]})"));
  // If the liquids separated fully, their centres would be at heights of 0.25 and 0.1.
  EXPECT_GT(Mean(Of(0, last, last.positions)).y, 0.22);
  EXPECT_LT(Mean(Of(1, last, last.positions)).y, 0.115);
}

TEST_P(EverySolver, LiftsWhatIsLighterAndSinksWhatIsHeavier) {
  const auto height = [](const std::string& keys) {
    const Particles last = Simulate(Scene(R"({frames: 11, fps: 4, spacing: 0.02,
        colliders: [{container: true, shape: {box: {min: [0, 0, 0], max: [0.3, 1, 0.3]}}}],
        objects: [{name: a, shape: {box: {min: [0.1, 0.14, 0.1], max: [0.2, 0.24, 0.2]}}, )" +
                                          keys + R"(},
                  {name: water, fluid: {}, shape: {box: {min: [0, 0, 0], max: [0.3, 0.4, 0.3]}}}]})"));
    return Mean(Of(0, last, last.positions)).y;
  };
  // Each starts at a height of 0.19. Afloat, the oil's centre would be at 0.39 and the block's at
  // 0.37.
  EXPECT_GT(height("fluid: {density: 850}"), 0.35);
  EXPECT_GT(height("shape_matched: {density: 800}"), 0.35);
  // The block should be on the floor, at 0.05. Under SPH it sinks far too slowly, which this pins.
  const bool is_flip = GetParam() == "flip";
  EXPECT_THAT(
      height("shape_matched: {density: 1200}"),
      testing::AllOf(testing::Gt(is_flip ? 0.045 : 0.07), testing::Lt(is_flip ? 0.06 : 0.13)));
}

TEST_P(EverySolver, KeepsEddiesLongerWithVorticityConfinement) {
  constexpr const char* kStirred = R"(frames: 25
spacing: 0.01
colliders: [{container: true, shape: {box: {min: [-0.1, 0, -0.1], max: [0.1, 1, 0.1]}}}]
fields: [{expression: "time < 0.2 ? cross(position, [0, 50, 0]) : 0", region: {cylinder: {radius: 0.06, height: 1}}}]
objects: [{name: a, shape: {box: {min: [-0.1, 0, -0.1], max: [0.1, 0.06, 0.1]}}}])";
  const auto speed = [](const char* vorticity) {
    const Particles last =
        Simulate(Scene(kStirred, {absl::StrCat("objects.a.fluid.vorticity=", vorticity)}));
    return RootMeanSquare(last.velocities);
  };
  // At half this strength the gain is about a tenth, which the flow's chaos can hide.
  EXPECT_GT(speed("10"), 1.2 * speed("0"));
}

}  // namespace
}  // namespace spindrift::test
