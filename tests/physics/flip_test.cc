// What is particular to the FLIP solver: its pressure solve, its volume, drains and thick liquids.
#include <cmath>

#include <absl/strings/str_format.h>

#include "tests/harness/rigid.h"
#include "tests/harness/theory.h"
#include "tests/physics/known_miss.h"
#include "tests/physics/pool.h"

namespace spindrift::test {
namespace {

void ExpectToStayStillAndConverge(const client::SceneFile& scene, double max_speed) {
  Simulate(scene, [&](const Particles& frame) {
    EXPECT_LE(TopSpeed(frame), max_speed) << frame.header.frame();
    EXPECT_LE(frame.header.pressure_iterations(), 12 * frame.header.steps())
        << frame.header.frame();
  });
}

TEST(Flip, KeepsAPool200CellsDeepStill) {
  ExpectToStayStillAndConverge(SceneOf("frames: 13, spacing: 0.02, ", PoolIn({0.25, 9, 0.23}, 8)),
                               0.1);
}

TEST(Flip, ConvergesInASealedFullPocket) {
  ExpectToStayStillAndConverge(
      SceneOf("frames: 25, spacing: 0.02, ", PoolIn({0.309, 0.31, 0.311}, 0.31)), 0.01);
}

// Sheets that hang from above take turns with sheets that stand on the floor.
std::string Baffles(const Turned& frame) {
  std::string sheets;
  for (int i = 0; i < 7; ++i) {
    absl::StrAppendFormat(
        &sheets,
        "{shape: {sheet: {origin: [%g, %g, -1], u: [0, 1, 0], v: [0, 0, 2]}}, transform: %s}, ",
        0.083 * (i + 1), i % 2 == 0 ? 0.1 : -0.75, frame.Transform());
  }
  return sheets;
}

TEST(Flip, ConvergesInAMazeOfThinWalls) {
  for (const Variation& way : {Variation{"plain", 0.01, {}},
                               {"coarser", 0.0115, {}},
                               {"turned", 0.01, {{0, 30, 0}, {50.003, 7.001, -80}}},
                               {"turned and coarser", 0.0115, {{0, 52, 0}, {}}}}) {
    SCOPED_TRACE(way.name);
    ExpectToStayStillAndConverge(
        SceneOf("frames: 13, spacing: ", way.spacing, ", ",
                PoolIn({0.664, 1, 0.06}, 0.4, "", Baffles(way.frame), way.frame)),
        0.1);
  }
}

TEST(Flip, KeepsWaterStillInATankAtAnyAngle) {
  for (const Vec3d& degrees :
       {Vec3d{21, -29, 1}, {28, -29, -32}, {2, 29, -3}, {-20, -16, -1}, {0, 0, 20}}) {
    ExpectToStayStillAndConverge(
        SceneOf("frames: 25, spacing: 0.02, objects: [{name: water, fluid: {}, shape: {box: {min: "
                "[-1, -1, -1], max: [1, 0.26, 1]}}}], "
                "colliders: [{container: true, shape: ",
                BoxTo({0.409, 1, 0.311}), ", transform: ", Turned{degrees}.Transform(), "}]"),
        0.1);
  }
}

// The beach starts at x = 0.2, and rises by `slope` along x and falls by `skew` along z.
client::SceneFile Beach(double slope, double skew, double depth) {
  return SceneOf("frames: 73, spacing: 0.019, ",
                 PoolIn({0.5 + depth / slope, 1, 0.3}, depth, "",
                        absl::StrCat("{shape: {plane: {point: [0.2, 0, 0], normal: ",
                                     Yaml({-slope, 1, skew}), "}}}, ")));
}

TEST(Flip, KeepsWaterStillOnABeach) {
  for (const double depth : {0.2, 0.209, 0.219, 0.228}) {
    SCOPED_TRACE(depth);
    ExpectToStayStillAndConverge(Beach(0.5, 0, depth), 0.1);
    ExpectToStayStillAndConverge(Beach(0.8, 0.2, depth), 0.1);
  }
}

TEST(Flip, GivesABeachTheSameBitsOnSeveralDevices) {
  v1::SessionOptions split;
  split.add_devices("cpu");
  split.add_devices("strict:0");
  split.set_partitions(5);
  EXPECT_EQ(FrameHashes(Beach(0.21, 0.1, 0.1), split), FrameHashes(Beach(0.21, 0.1, 0.1)));
}

TEST(Flip, StirsTheShorelineOfAGentleBeach) {
  const auto top_speed = [](double slope) {
    double top = 0;
    for (const double depth : {0.2, 0.219}) {
      Simulate(Beach(slope, 0, depth),
               [&](const Particles& frame) { top = Max(top, TopSpeed(frame)); });
    }
    return top;
  };
  // The water should stay under 0.1 m/s. This pins by how much it does not.
  EXPECT_THAT(top_speed(0.21), testing::AllOf(testing::Gt(0.1), testing::Lt(0.2)));
  EXPECT_THAT(top_speed(0.1), testing::AllOf(testing::Gt(0.1), testing::Lt(0.35)));
}

TEST(Flip, KeepsItsVolumeThroughALongPour) {
  for (const char* spacing : {"spacing=0.02", "spacing=0.017"}) {
    const Particles last = Simulate(Example(
        "tap", {spacing, "frames=289", "emitters.tap.end=10", "emitters.tap.nozzle.radius=0.06"}));
    ExpectAgreement(absl::StrCat("Depth after a pour of 10 s, ", spacing),
                    2 * Mean(last.positions).y, M_PI * 0.06 * 0.06 * 0.5 * 10 / (0.4 * 0.4), 0.02);
  }
}

TEST(Flip, OverturnsAFlatLayerOfOilUnderWaterButNotOneOverIt) {
  const auto run = [](const char* lower, const char* upper) {
    return Simulate(SceneOf(
        "frames: 145, spacing: 0.02, colliders: [{container: true, shape: ", BoxTo({0.4, 1, 0.16}),
        "}], objects: [{name: lower, fluid: {density: ", lower,
        "}, shape: ", BoxTo({0.4, 0.12, 0.16}), "}, {name: upper, fluid: {density: ", upper,
        "}, shape: {box: {min: [0, 0.12, 0], max: [0.4, 0.32, 0.16]}}}]"));
  };
  const Particles unstable = run("800", "1000");
  // The oil's centre starts at 0.06. Mixed evenly, it would be at 0.16, and afloat at 0.26.
  EXPECT_GT(Mean(Of(0, unstable, unstable.positions)).y, 0.18);
  const Particles stable = run("1000", "800");
  EXPECT_NEAR(Mean(Of(0, stable, stable.positions)).y, 0.06, 0.002);
  EXPECT_LT(TopSpeed(stable), 0.05);
}

TEST(Flip, KeepsTheSpinOfSmallHoneyAndOfALiquidThatAnEditThickens) {
  for (const char* keys :
       {"spacing: 0.02, objects: [{name: a, shape: {sphere: {radius: 0.1}}, fluid: {viscosity: "
        "50}}]",
        "spacing: 0.0125, objects: [{name: a, shape: {sphere: {radius: 0.1}}, fluid: {}}], "
        "edits: [{frame: 2, set: objects.a.fluid.viscosity, to: 50}]"}) {
    const Particles last = Simulate(SceneOf(
        kWeightless,
        "frames: 25, fields: [{expression: 'time < 0.25 ? cross([0, 4, 0], position) : 0'}], ",
        keys));
    double momentum = 0, inertia = 0;
    for (size_t i = 0; i < last.ids.size(); ++i) {
      const Vec3d& p = last.positions[i];
      momentum += Cross(p, last.velocities[i]).y;
      inertia += p.x * p.x + p.z * p.z;
    }
    EXPECT_NEAR(momentum / inertia, 1, 0.1) << keys;
  }
}

TEST(Flip, HangsThickHoneyFromItsNozzle) {
  const Particles last = Simulate(SceneOf(
      "frames: 13, spacing: 0.003, objects: [{name: a, fluid: {density: 1400, viscosity: 1000}}], "
      "emitters: [{into: a, speed: 0.15, nozzle: {center: [0, 0.1, 0], direction: [0, -1, 0], "
      "radius: 0.008}}]"));
  // Without its nozzle's support, the thread would fall freely.
  std::vector<Vec3d> upper;
  for (size_t i = 0; i < last.ids.size(); ++i) {
    if (last.positions[i].y > 0.06) upper.push_back(last.velocities[i]);
  }
  EXPECT_NEAR(Mean(upper).y, -0.15, 0.03);
}

TEST(Flip, DrainsThroughAHoleThatIsThinnerThanACell) {
  const std::string scene = absl::StrCat("{frames: 25, spacing: 0.02, ",
                                         PoolIn({0.4, 1, 0.3}, 0.2, "",
                                                "{on_contact: kill, shape: {cylinder: {center: "
                                                "[0.2, 0, 0.15], radius: 0.04, height: 0.02}}}, "),
                                         "}");
  // The floor cuts its cells at each of these heights.
  for (const double height : {0.0, 0.016, 0.024, 0.032}) {
    const std::string moved = ".transform.translate=" + Yaml({0, height, 0});
    const Particles last = Simulate(
        SceneFrom(scene, {"objects.0" + moved, "colliders.0" + moved, "colliders.1" + moved}));
    // By Torricelli's law, its top alone would pass over a third of the 3,000 particles.
    EXPECT_LT(last.positions.size(), 2000) << height;
  }
}

// Returns a round drain's flow, over that which Torricelli's law gives for its top and its side.
double RelativeFlow(double spacing, double height) {
  std::vector<double> counts;
  Simulate(
      SceneOf("frames: 13, spacing: ", spacing, ", ",
              PoolIn({0.8, 1, 0.6}, 0.3, "",
                     absl::StrCat("{on_contact: kill, shape: {cylinder: {center: [0.41, 0, "
                                  "0.3], radius: 0.06, height: ",
                                  2 * height, "}}}, "))),
      [&](const Particles& frame) { counts.push_back(static_cast<double>(frame.ids.size())); });
  const double early = 0.3 * counts[3] / counts[0], late = 0.3 * counts[12] / counts[0];
  const double area = M_PI * 0.06 * 0.06 + 2 * M_PI * 0.06 * height;
  return (early - late) * 0.8 * 0.6 / 0.375 / (area * std::sqrt(9.81 * (early + late)));
}

TEST(Flip, DrainsAsFastAsTorricelliSaysUnlessTheDrainIsThinnerThanACell) {
  for (const double spacing : {0.02, 0.0135}) {
    ExpectAgreement(absl::StrCat("Torricelli, a tall drain at a spacing of ", spacing),
                    RelativeFlow(spacing, 0.04), 1, 0.05);
    ExpectKnownMiss(absl::StrCat("Torricelli, a flat drain at a spacing of ", spacing),
                    RelativeFlow(spacing, 0.01), 1, 0.15, 0.25);
  }
}

TEST(Flip, KeepsWaterStillOverADrainThatIsBehindTheFloor) {
  ExpectToStayStillAndConverge(
      SceneOf("frames: 13, spacing: 0.017, ",
              PoolIn({0.4, 1, 0.3}, 0.2, "",
                     "{on_contact: kill, shape: {plane: {point: [0, -0.002, 0]}}}, ")),
      0.1);
}

TEST(Flip, BucklesAThreadOfHoneyButNotOneOfWater) {
  // Returns how far the thread strays from under its nozzle, just above the heap.
  const auto sway = [](const char* viscosity) {
    double farthest = 0;
    Simulate(SceneOf("frames: 37, spacing: 0.002, ", kFloor,
                     "objects: [{name: a, fluid: {density: 1400, viscosity: ", viscosity,
                     "}}], "
                     "emitters: [{into: a, speed: 0.2, nozzle: {center: [0, 0.12, 0], direction: "
                     "[0, -1, 0], radius: 0.005}}]"),
             [&](const Particles& frame) {
               std::vector<Vec3d> slice;
               std::ranges::copy_if(frame.positions, std::back_inserter(slice),
                                    [](const Vec3d& p) { return p.y > 0.035 && p.y < 0.045; });
               if (!slice.empty())
                 farthest = Max(farthest, std::hypot(Mean(slice).x, Mean(slice).z));
             });
    return farthest;
  };
  EXPECT_GT(sway("100"), 0.005);
  EXPECT_LT(sway("0.001"), 0.002);
}

}  // namespace
}  // namespace spindrift::test
