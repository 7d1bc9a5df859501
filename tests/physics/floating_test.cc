// Bodies and cloth that float on the default solver's liquid.
#include <cmath>

#include "tests/harness/rigid.h"
#include "tests/harness/theory.h"
#include "tests/physics/known_miss.h"
#include "tests/physics/pool.h"

namespace spindrift::test {
namespace {

// Returns a floating block's period in heave, over that which its added mass gives. The block spans
// a narrow channel, and is twice as wide as its draught of 0.1 m. Vugts (1968) measured such a
// section's added mass: about 0.83 of its own, at this frequency.
double RelativePeriod(double spacing, const Turned& frame = {}) {
  constexpr double kAddedMass = 0.83;
  const double width = 4 * spacing;
  const std::string block = absl::StrCat(
      "{name: block, rigid: {density: 800}, shape: {box: {min: [1.4, 0.42, 0.0001], max: ",
      Yaml({1.6, 0.545, width - 0.0001}), "}}, transform: ", frame.Transform(), "}, ");
  std::vector<double> heights;
  Simulate(SceneOf("frames: 72, fps: 48, spacing: ", spacing,
                   ", joints: [{bodies: block, slider: {axis: [0, 1, 0]}}], ",
                   PoolIn({3, 1, width}, 0.5, block, "", frame)),
           [&](const Particles& particles) { heights.push_back(particles.positions[0].y); });
  const std::vector<Extreme> extremes = FindExtremes(heights, 4);
  return (extremes.at(2).at - extremes[0].at) / 48 /
         (2 * M_PI * std::sqrt(0.1 * (1 + kAddedMass) / 9.81));
}

TEST(Flip, BobsABlockAtThePeriodThatItsAddedMassGives) {
  for (const double spacing : {0.02, 0.016}) {
    ExpectAgreement(absl::StrCat("Vugts, a block's period in heave, at a spacing of ", spacing),
                    RelativePeriod(spacing), 1, 0.05);
  }
  // Without an added mass, the period would be 26% too short.
  ExpectKnownMiss("Vugts, a block's period in heave, turned",
                  RelativePeriod(0.02, {{0, 30, 0}, {50.003, 7.001, -80}}), 1, -0.08, -0.05);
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

// Returns the mean height of the first particle over the last of four seconds.
double RestingHeight(const std::string& keys) {
  double height = 0;
  Simulate(SceneOf("frames: 97, spacing: 0.02, ", keys), [&](const Particles& frame) {
    if (frame.header.frame() > 73) height += frame.positions[0].y / 24;
  });
  return height;
}

TEST(Flip, FloatsAPlankAtItsDraughtWhereverTheSurfaceCutsItsCells) {
  for (const double thickness : {0.005, 0.02, 0.05}) {
    for (const double depth : {0.2, 0.212, 0.227}) {
      // It starts on the water, and raises the level as it settles.
      const double draught = 0.6 * thickness;
      const double level = depth + draught * 0.3 * 0.2 / (0.6 * 0.4);
      const std::string plank =
          absl::StrCat("{name: plank, rigid: {density: 600}, shape: {box: {min: ",
                       Yaml({0.15, depth + 0.002, 0.1}),
                       ", max: ", Yaml({0.45, depth + 0.002 + thickness, 0.3}), "}}}, ");
      EXPECT_NEAR(RestingHeight(PoolIn({0.6, 1, 0.4}, depth, plank)),
                  level - draught + thickness / 2, 0.006)
          << thickness << " thick, on " << depth;
    }
  }
}

TEST(Flip, LiftsALightBlockAndAPlankOffTheFloor) {
  for (const double floor : {0.0, 0.012, 0.025}) {
    const Turned frame = {{}, {0, floor, 0}};
    for (const double height : {0.1, 0.02}) {
      const std::string block = absl::StrCat(
          "{name: block, rigid: {density: 500}, shape: {box: {min: [0.12, 0, 0.1], max: ",
          Yaml({0.27, height, 0.22}), "}}, transform: ", frame.Transform(), "}, ");
      EXPECT_NEAR(RestingHeight(PoolIn({0.4, 1, 0.32}, 0.2, block, "", frame)) - floor, 0.195,
                  0.015)
          << height << " high, on a floor at " << floor;
    }
  }
}

TEST(Flip, SinksASheetOfAluminiumThatIsLaidOnTheWater) {
  EXPECT_LT(RestingHeight(PoolIn({0.6, 1, 0.4}, 0.16,
                                 "{name: sheet, rigid: {density: 2700}, shape: {box: {min: [0.2, "
                                 "0.165, 0.12], max: [0.4, 0.168, 0.27]}}}, ")),
            0.02);
}

TEST(Flip, LetsAPingPongBallComeToRest) {
  const Particles last = Simulate(SceneOf(
      "frames: 73, spacing: 0.019, ", PoolIn({0.41, 1, 0.41}, 0.15,
                                             "{name: ball, rigid: {density: 80}, shape: {sphere: "
                                             "{center: [0.2, 0.17, 0.2], radius: 0.02}}}, ")));
  EXPECT_LT(TopSpeed(last), 0.05);
  // It draws 7 mm.
  EXPECT_NEAR(last.positions[0].y, 0.163, 0.006);
}

TEST(Flip, KeepsItsVolumeInARigidCupWhateverTheThicknessOfItsWalls) {
  for (const double wall : {0.003, 0.01, 0.015, 0.02}) {
    const double out = 0.04 + wall;
    std::string parts;
    for (const auto& [min, max] : {std::pair<Vec3d, Vec3d>{{-out, -wall, -out}, {out, 0, out}},
                                   {{-out, 0, -out}, {-0.04, 0.1, out}},
                                   {{0.04, 0, -out}, {out, 0.1, out}},
                                   {{-0.04, 0, -out}, {0.04, 0.1, -0.04}},
                                   {{-0.04, 0, 0.04}, {0.04, 0.1, out}}})
      absl::StrAppend(&parts, "{shape: {box: {min: ", Yaml(min), ", max: ", Yaml(max), "}}}, ");
    for (const Turned& frame : {Turned{}, Turned{{0, 25, 0}, {3.001, 0.003, -8}}}) {
      const Particles last = Simulate(SceneOf(
          "frames: 13, spacing: 0.0043, objects: [{name: water, fluid: {}, shape: {box: {min: "
          "[-0.04, 0, -0.04], max: [0.04, 0.067, 0.04]}}, transform: ",
          frame.Transform(), "}, {name: cup, rigid: {release: 100}, shape: {compound: {parts: [",
          parts, "]}}, transform: ", frame.Transform(), "}]"));
      EXPECT_NEAR(Mean(Of(0, last, last.positions)).y - frame.origin.y, 0.0335, 0.001) << wall;
    }
  }
}

TEST(Flip, LetsAClothLieStillOnStillWater) {
  const Particles last = Simulate(SceneOf(
      "frames: 49, spacing: 0.02, ",
      PoolIn(
          {0.4, 1, 0.4}, 0.12,
          "{name: cloth, cloth: {}, shape: {sheet: {origin: [0.1, 0.135, 0.1], u: [0.2, 0, 0], v: "
          "[0, 0, 0.2]}}}, ")));
  EXPECT_LT(TopSpeed(last), 0.2);
  EXPECT_NEAR(Mean(Of(0, last, last.positions)).y, 0.12, 0.015);
}

}  // namespace
}  // namespace spindrift::test
