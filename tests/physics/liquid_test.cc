// Liquids on their own, against experiments and closed forms.
#include <fstream>

#include <absl/strings/str_cat.h>

#include "gpu/geometry/bounds.h"
#include "gpu/geometry/motion.h"
#include "tests/harness/simulate.h"
#include "tests/harness/theory.h"

namespace spindrift::test {
namespace {

int CountOutside(const Particles& frame, const Bounds& box) {
  return static_cast<int>(std::ranges::count_if(
      frame.positions, [&](const Vec3d& p) { return !(box.DistanceSquared(p) == 0); }));
}

// The 99.9th percentile of x, which leaves out stray drops.
double Front(const Particles& frame) {
  std::vector<Vec3d> positions = frame.positions;
  std::ranges::sort(positions, {}, &Vec3d::x);
  return positions[positions.size() * 999 / 1000].x;
}

TEST(Liquid, DamBreakStaysInItsTankAndKeepsItsVolume) {
  const Particles last = Simulate(Example("dam-break"), [](const Particles& frame) {
    ASSERT_EQ(frame.positions.size(), 110'550);
    EXPECT_EQ(CountOutside(frame, {{0, 0, 0}, {4, 3, 1.5}}), 0);
    EXPECT_LE(frame.header.compression(), 0.02) << "frame " << frame.header.frame();
  });
  EXPECT_EQ(last.header.frame(), 25);
  EXPECT_GT(Front(last), 3.9);
}

TEST(Liquid, DamBreakKeepsItsDensityUnderDfsph) {
  Simulate(
      Example("dam-break", {"solver.fluid=dfsph", "spacing=0.05"}), [](const Particles& frame) {
        EXPECT_EQ(CountOutside(frame, {{0, 0, 0}, {4, 3, 1.5}}), 0);
        double compression = 0;
        for (const float density : frame.densities)
          compression += Max(density / 1000.0 - 1, 0.0) / static_cast<double>(frame.ids.size());
        EXPECT_LE(compression, 0.001) << "frame " << frame.header.frame();
        EXPECT_NEAR(frame.header.compression(), compression, 1e-6);
      });
}

class LiquidUnder : public testing::TestWithParam<std::string> {
 protected:
  const std::vector<std::string> solver = {"solver.fluid=" + GetParam()};
};
INSTANTIATE_TEST_SUITE_P(Solver, LiquidUnder, testing::Values("flip", "dfsph", "pbf", "wcsph"),
                         [](const auto& named) { return named.param; });

TEST_P(LiquidUnder, StillWaterKeepsItsLevel) {
  std::vector<std::string> overrides = solver;
  // The example's own solver runs it as it is. The others get a quarter of its floor area.
  if (GetParam() != "flip") {
    overrides.insert(overrides.end(), {"objects.water.shape.box.min=[0, 0, 0]",
                                       "colliders.tank.shape.box.min=[0, 0, 0]"});
  }
  const Particles last = Simulate(Example("still-water", overrides));
  ExpectAgreement("Level of still water", Mean(last.positions).y, 0.25, 0.03);
  EXPECT_LT(RootMeanSquare(last.velocities), 0.03);
}

TEST_P(LiquidUnder, SurgeFrontLeadsMartinAndMoyce) {
  constexpr double kWidth = 0.2;
  // The liquid's edge is this far ahead of its particles' centres.
  constexpr double kHalfSpacing = 0.005;
  Track simulated;
  Simulate(Example("surge-front", solver), [&](const Particles& frame) {
    simulated.keys.push_back(
        {frame.header.time() * Sqrt(2 * 9.81 / kWidth), {(Front(frame) + kHalfSpacing) / kWidth}});
  });
  std::map<std::string, Track> series;
  std::ifstream table(kSourceRoot / "tests/reference/martin-moyce-1952.csv");
  for (std::string line; std::getline(table, line);) {
    if (!line.starts_with("0.")) continue;
    series[line.substr(0, line.find(','))].keys.push_back(
        {std::stod(line.substr(line.find(',') + 1)),
         {std::stod(line.substr(line.rfind(',') + 1))}});
  }
  ASSERT_EQ(series.size(), 2);
  ASSERT_GE(simulated.keys.back().time, 3);
  // The walls are frictionless, and the experiment's gate took time to open. The lattice relief of
  // dfsph takes away some of the drag that holds the others back.
  const double max_lead = GetParam() == "dfsph" ? 0.21 : 0.18;
  for (const auto& [width, measured] : series) {
    const Curve curve{"Surge, Martin and Moyce, a = " + width + " m", "t √(2g / a)", "front / a"};
    for (int tenths = 10; tenths <= 30; ++tenths) {
      const double time = tenths / 10.;
      const double front = measured.At(time).x;
      curve.Expect(time, simulated.At(time).x, front, -0.04 * front, max_lead * front);
    }
  }
}

TEST_P(LiquidUnder, MovingCupCarriesAllItsWater) {
  const Track cup{{{0.25, {0, 0, 0}}, {0.75, {0, 0.5, 0}}, {1.75, {1, 0.5, 0}}}};
  const Particles last = Simulate(Example("moving-cup", solver), [&](const Particles& frame) {
    const Vec3d base = cup.At(frame.header.time());
    ASSERT_EQ(frame.positions.size(), 4000);
    EXPECT_EQ(CountOutside(frame, {base + Vec3d{-0.2, 0, -0.2}, base + Vec3d{0.2, 1.5, 0.2}}), 0);
  });
  // The water has its full depth, so pressure holds it up and it is not piled against the floor.
  EXPECT_NEAR(Mean(last.positions).y, 0.6, 0.01);
}

TEST(Liquid, BehavesAt200MetresAsAtTheOrigin) {
  const std::vector<std::string> small = {"spacing=0.02", "frames=26"};
  std::vector<std::string> moved = small;
  moved.emplace_back("objects.water.transform.translate=[200, 200, -200]");
  moved.emplace_back("colliders.channel.transform.translate=[200, 200, -200]");
  const Particles near = Simulate(Example("surge-front", small));
  const Particles far = Simulate(Example("surge-front", moved));
  ASSERT_EQ(far.positions.size(), near.positions.size());
  EXPECT_LT(Length(Mean(far.positions) - Vec3d{200, 200, -200} - Mean(near.positions)), 0.001);
  EXPECT_NEAR(RootMeanSquare(far.velocities) / RootMeanSquare(near.velocities), 1, 0.01);
}

TEST(Liquid, CostsNoMoreInAnEmpty5KilometreTank) {
  const auto cost = [](const std::string& size) {
    const client::Client& client = SharedClient();
    const auto scene =
        Example("surge-front", {"spacing=0.02", "colliders.0.shape.box.max=" + size});
    const client::SessionOwner session(client, Must(client.Create(scene)).id());
    Must(client.Step(session.id(), 10));
    while (Must(client.Get(session.id())).state() == v1::Session::RUNNING) usleep(1000);
    return Must(client.Get(session.id()));
  };
  const v1::Session small = cost("[2, 2, 2]");
  const v1::Session huge = cost("[5000, 5000, 5000]");
  EXPECT_EQ(huge.steps(), small.steps());
  EXPECT_GT(small.device_memory_bytes(), 0);
  EXPECT_LT(huge.device_memory_bytes(), small.device_memory_bytes() * 21 / 20);
}

// A film pulled along a wall settles to Nusselt's profile, u = g / ν · (h y - y² / 2).
TEST(Liquid, ViscosityIsInPascalSeconds) {
  for (const double viscosity : {20, 60}) {
    const Particles last =
        Simulate(SceneFrom(R"(
{frames: 7, spacing: 0.005, gravity: [0.5, 0, 0], colliders: [{shape: {plane: {}}}],
 objects: [{name: film, shape: {box: {min: [-0.15, 0, -0.1], max: [0.15, 0.04, 0.1]}}}]})",
                           {absl::StrCat("objects.0.fluid.viscosity=", viscosity)}));
    const auto profile = [&](double y) {
      return 0.5 / (viscosity / 1000) * (0.04 * y - y * y / 2);
    };
    const Curve curve{"A film, Nusselt", "height, m", "speed / that at the surface"};
    int checked = 0;
    for (size_t i = 0; i < last.positions.size(); ++i) {
      const Vec3d& p = last.positions[i];
      if (Abs(p.x) > 0.01 || Abs(p.z) > 0.01) continue;
      curve.Expect(p.y, last.velocities[i].x / profile(0.04), profile(p.y) / profile(0.04), 0.03);
      ++checked;
    }
    EXPECT_GT(checked, 100);
  }
}

TEST(Liquid, ConservesMomentumWhenUnequalDropsCollide) {
  const Particles last = Simulate(SceneFrom(R"(
frames: 8
spacing: 0.02
gravity: [0, 0, 0]
objects:
  - {name: a, shape: {sphere: {center: [-0.15, 0.03, 0], radius: 0.1}}, velocity: [1, 0, 0], fluid: {density: 3000}}
  - {name: b, shape: {sphere: {center: [0.15, 0, 0], radius: 0.1}}, velocity: [-1, 0, 0], fluid: {viscosity: 5}}
)"));
  std::vector<Vec3d> momenta(last.velocities.size());
  std::vector<Vec3d> lighter;
  for (size_t i = 0; i < momenta.size(); ++i) {
    momenta[i] = last.velocities[i] * (last.objects[i] == 0 ? 3 : 1);
    if (last.objects[i] == 1) lighter.push_back(last.velocities[i]);
  }
  EXPECT_LT(Length(Mean(momenta) - Vec3d{1, 0, 0}), 1e-4);
  EXPECT_GT(Mean(lighter).x, -0.5);
}

TEST(Liquid, FallsFreelyThroughPrerollAndRetiming) {
  Simulate(SceneFrom(R"(
{frames: 5, start_frame: -2, fps: 10, time_scale: 0.5, preroll: 0.3, spacing: 0.02,
 objects: [{name: drop, shape: {sphere: {radius: 0.05}}, fluid: {}}]})"),
           [](const Particles& frame) {
             const double time = 0.3 + (frame.header.frame() + 2) * 0.05;
             EXPECT_NEAR(Mean(frame.velocities).y, -9.81 * time, 1e-3);
             const double fall = 9.81 * time * time / 2;
             Curve{"A falling drop", "time, s", "fall, m"}.Expect(time, -Mean(frame.positions).y,
                                                                  fall, 0.02 * fall);
           });
}

TEST(Liquid, SeededAgainstACurvedWallDoesNotBurst) {
  Simulate(SceneFrom(R"(
{frames: 13, spacing: 0.02, colliders: [{shape: {sphere: {radius: 0.25}}, container: true}],
 objects: [{name: water, shape: {box: {min: [-1, -1, -1], max: [1, 0, 1]}}, fluid: {}}]})"),
           [](const Particles& frame) {
             EXPECT_LT(RootMeanSquare(frame.velocities), 0.1);
             EXPECT_NEAR(Mean(frame.positions).y, -0.25 * 3 / 8, 0.003);
           });
}

TEST(Liquid, LosesNineTenthsOfItsEnergyWhenASlabLandsFlat) {
  for (const double height : {0.1, 0.13, 0.5}) {
    const Particles last =
        Simulate(SceneFrom(R"(
{frames: 13, spacing: 0.025, colliders: [{shape: {box: {min: [0, 0, 0], max: [0.3, 1, 0.3]}}, container: true}],
 objects: [{name: water, shape: {box: {min: [0, 0, 0], max: [0.3, 0.2, 0.3]}}, fluid: {}}]})",
                           {absl::StrCat("objects.0.transform.translate=[0, ", height, ", 0]")}));
    const double speed = RootMeanSquare(last.velocities);
    const double energy_left = 9.81 * (Mean(last.positions).y - 0.1) + speed * speed / 2;
    EXPECT_LT(energy_left, 0.1 * 9.81 * height);
  }
}

TEST(Liquid, RestsInAFunnelWithoutShorteningItsSteps) {
  const Particles last = Simulate(SceneFrom(R"(
{frames: 25, spacing: 0.02, objects: [{name: water, fluid: {}, shape: {box: {min: [-1, -1, -1], max: [1, 0.1, 1]}}}],
 colliders: [{shape: {cone: {radius: 0.2, height: 0.4, axis: [0, -1, 0]}}, container: true}]})"));
  // At the longest step that the scene allows, a frame takes 10 steps.
  EXPECT_LE(last.header.steps(), 20);
  EXPECT_LT(RootMeanSquare(last.velocities), 0.05);
}

TEST(Liquid, TakesLongStepsDespiteAFastDropYetCatchesItInAPool) {
  constexpr const char* kPool = R"({frames: 3, spacing: 0.02,
      colliders: [{shape: {box: {min: [0, 0, 0], max: [0.2, 9, 0.2]}}, container: true}],
      objects: [{name: drop, fluid: {}, shape: {box: {min: [0.1, 3, 0.1], max: [0.12, 3.02, 0.12]}}},
                {name: pool, fluid: {}, shape: {box: {min: [0, 0, 0], max: [0.2, 0.4, 0.2]}}}]})";
  const Particles rising = Simulate(SceneFrom(kPool, {"objects.drop.velocity=[0, 40, 0]"}));
  // If the drop could travel only 0.6 spacings in a step, the frame would take 137 steps.
  EXPECT_LT(rising.header.steps(), 50);
  EXPECT_NEAR(rising.velocities[0].y, 40 - 9.81 / 12, 1e-3);
  const Particles caught = Simulate(SceneFrom(kPool, {"objects.drop.velocity=[0, -40, 0]"}));
  EXPECT_GT(caught.positions[0].y, 0.1);
  EXPECT_LT(Length(caught.velocities[0]), 4);
  EXPECT_LE(caught.header.compression(), 0.001);
}

TEST(Liquid, HoldsItsLevel120SpacingsDeep) {
  const Particles last = Simulate(SceneFrom(R"(
{frames: 13, spacing: 0.02, colliders: [{shape: {box: {min: [0, 0, 0], max: [0.12, 4, 0.12]}}, container: true}],
 objects: [{name: water, shape: {box: {min: [0, 0, 0], max: [0.12, 2.4, 0.12]}}, fluid: {}}]})"));
  ExpectAgreement("Level of water 120 spacings deep", Mean(last.positions).y, 1.2, 0.01);
}

}  // namespace
}  // namespace spindrift::test
