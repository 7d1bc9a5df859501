// What is particular to the FLIP solver: its pressure solve, its volume, the bodies on its grid,
// and its step.
#include <cmath>

#include <absl/strings/str_format.h>

#include "tests/harness/rigid.h"
#include "tests/harness/theory.h"
#include "tests/physics/turned.h"

namespace spindrift::test {
namespace {

std::string BoxTo(const Vec3d& max) {
  return absl::StrCat("{box: {min: [0, 0, 0], max: ", Yaml(max), "}}");
}

// Returns the keys of a scene with water in a tank. `objects` and `colliders` end in commas.
std::string PoolIn(const Vec3d& tank, double depth, const std::string& objects = "",
                   const std::string& colliders = "") {
  return absl::StrCat(
      "objects: [", objects, "{name: water, fluid: {}, shape: ", BoxTo({tank.x, depth, tank.z}),
      "}], colliders: [", colliders, "{container: true, shape: ", BoxTo(tank), "}]");
}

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
std::string Baffles() {
  std::string sheets;
  for (int i = 0; i < 7; ++i) {
    absl::StrAppendFormat(&sheets,
                          "{shape: {sheet: {origin: [%g, %g, -1], u: [0, 1, 0], v: [0, 0, 2]}}}, ",
                          0.083 * (i + 1), i % 2 == 0 ? 0.1 : -0.75);
  }
  return sheets;
}

TEST(Flip, ConvergesInAMazeOfThinWalls) {
  for (const char* spacing : {"0.01", "0.0115"}) {
    // Seeds take no account of sheets, so those beside one have to shift a little.
    Simulate(SceneOf("frames: 13, spacing: ", spacing, ", ",
                     PoolIn({0.664, 1, 0.06}, 0.4, "", Baffles())),
             [](const Particles& frame) {
               EXPECT_LT(RootMeanSquare(frame.velocities), 0.02);
               EXPECT_LE(frame.header.pressure_iterations(), 12 * frame.header.steps());
             });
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

TEST(Flip, KeepsItsVolumeThroughALongPour) {
  for (const char* spacing : {"spacing=0.02", "spacing=0.017"}) {
    const Particles last = Simulate(Example(
        "tap", {spacing, "frames=289", "emitters.tap.end=10", "emitters.tap.nozzle.radius=0.06"}));
    ExpectAgreement(absl::StrCat("Depth after a pour of 10 s, ", spacing),
                    2 * Mean(last.positions).y, M_PI * 0.06 * 0.06 * 0.5 * 10 / (0.4 * 0.4), 0.02);
  }
}

TEST(Flip, BobsABlockAtThePeriodThatItsAddedMassGives) {
  // The block spans a narrow channel, and is twice as wide as its draught of 0.1 m. Vugts (1968)
  // measured such a section's added mass in heave: about 0.83 of its own, at this frequency.
  constexpr double kAddedMass = 0.83;
  for (const double spacing : {0.02, 0.016}) {
    const double width = 4 * spacing;
    const std::string block = absl::StrCat(
        "{name: block, rigid: {density: 800}, shape: {box: {min: [1.4, 0.42, 0.0001], max: ",
        Yaml({1.6, 0.545, width - 0.0001}), "}}}, ");
    std::vector<double> heights;
    Simulate(SceneOf("frames: 72, fps: 48, spacing: ", spacing,
                     ", joints: [{bodies: block, slider: {axis: [0, 1, 0]}}], ",
                     PoolIn({3, 1, width}, 0.5, block)),
             [&](const Particles& frame) { heights.push_back(frame.positions[0].y); });
    const std::vector<Extreme> extremes = FindExtremes(heights, 4);
    ASSERT_GE(extremes.size(), 3) << spacing;
    ExpectAgreement(absl::StrCat("Vugts, a block's period in heave at a spacing of ", spacing),
                    (extremes[2].at - extremes[0].at) / 48,
                    2 * M_PI * std::sqrt(0.1 * (1 + kAddedMass) / 9.81), 0.05);
  }
}

TEST(Flip, FloatsABodyWithAHundredthOfWatersDensity) {
  // It starts under water, and is thrown clear of it.
  const std::vector<Particles> frames =
      AllFrames(SceneOf("frames: 121, spacing: 0.02, ",
                        PoolIn({0.4, 2, 0.4}, 0.3,
                               "{name: foam, rigid: {density: 10}, shape: {box: {min: [0.14, 0.13, "
                               "0.13], max: [0.26, 0.25, 0.25]}}}, ")));
  for (const Particles& frame : frames) EXPECT_LT(Length(frame.velocities[0]), 3);
  const double level = 0.3 - 0.12 * 0.12 * 0.12 / (0.4 * 0.4);
  EXPECT_NEAR(frames.back().positions[0].y, level + 0.06, 0.02);
  EXPECT_LT(Length(frames.back().velocities[0]), 0.2);
}

TEST(Flip, FloatsAPlankAndSinksAPlateThatAreThinnerThanACell) {
  const auto height = [](const char* density, const char* top) {
    return Simulate(
               SceneOf("frames: 73, spacing: 0.02, ",
                       PoolIn({0.6, 1, 0.4}, 0.2,
                              absl::StrCat("{name: plate, rigid: {density: ", density,
                                           "}, shape: {box: {min: [0.15, 0.25, 0.1], max: [0.45, ",
                                           top, ", 0.3]}}}, "))))
        .positions[0]
        .y;
  };
  EXPECT_NEAR(height("600", "0.27"), 0.2, 0.01);
  EXPECT_NEAR(height("600", "0.255"), 0.2, 0.02);
  EXPECT_LT(height("7800", "0.255"), 0.03);
}

TEST(Flip, TakesTheSameStepsBesideAFarBodyAsAlone) {
  constexpr const char* kDrop =
      "{name: drop, fluid: {}, shape: {sphere: {center: [0.06, 0.12, 0.06], radius: 0.018}}}, ";
  const auto run = [&](const std::string& crate) {
    int64_t steps = 0;
    const Particles last =
        Simulate(SceneOf("frames: 13, spacing: 0.005, ",
                         PoolIn({0.12, 0.5, 0.12}, 0.03, crate + kDrop, "{shape: {plane: {}}}, ")),
                 [&](const Particles& frame) { steps += frame.header.steps(); });
    return std::pair(steps, last);
  };
  const int64_t alone = run("").first;
  // The smaller crate needs short steps of its own once it has landed.
  for (const char* max : {"[4, 1.5, 1]", "[3.1, 0.6, 0.1]"}) {
    const auto [steps, last] = run(absl::StrCat(
        "{name: crate, rigid: {}, velocity: [8, 0, 0], shape: {box: {min: [3, 0.5, 0], max: ", max,
        "}}}, "));
    EXPECT_EQ(steps, alone) << max;
    EXPECT_GT(last.positions[0].x, 6) << max;
    EXPECT_GT(last.positions[0].y, 0.045) << max;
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
