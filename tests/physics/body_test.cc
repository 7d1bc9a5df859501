// Shape-matched bodies, rigid and soft.
#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "tests/harness/simulate.h"
#include "tests/harness/theory.h"
#include "tests/physics/known_miss.h"

namespace spindrift::test {
namespace {

constexpr const char* kBlock = R"(frames: 25
spacing: 0.02
objects: [{name: a, shape: {box: {min: [0, 0, 0], max: [0.1, 0.1, 0.1]}}, shape_matched: {}}]
colliders: [{shape: {plane: {}}}]
)";

TEST(ShapeMatchedBodies, KeepTheirShapeAndCarryTheirMeshAsTheyTumble) {
  Particles first;
  const Particles last = Simulate(
      SceneFrom(kBlock, {"frames=49",
                         "objects.a.transform={rotate: [30, 10, 40], translate: [0, 0.6, 0]}"}),
      [&](const Particles& frame) {
        if (frame.header.frame() == 1) first = frame;
        for (size_t i = 0; i < frame.ids.size(); ++i)
          ASSERT_NEAR(Length(frame.positions[i] - frame.positions[0]),
                      Length(first.positions[i] - first.positions[0]), 1e-5);
      });
  ASSERT_EQ(last.ids.size(), 125);
  EXPECT_LT(RootMeanSquare(last.velocities), 1e-3);
  ASSERT_EQ(last.surfaces.at(0).vertices.size(), 8);
  for (const auto& [x, y, z] : last.surfaces[0].vertices) EXPECT_NEAR(Abs(y - 0.05), 0.05, 5e-4);
}

TEST(ShapeMatchedBodies, SlideOnEachOtherByCoulombsLawWithoutInterlocking) {
  // The block is thrown along a pinned slab, and stops after v² / (2 · μ · g).
  const Particles last = Simulate(SceneFrom(R"(frames: 25
spacing: 0.02
objects:
  - {name: block, shape: {box: {min: [0, 0, 0], max: [0.1, 0.04, 0.1]}}, velocity: [1, 0, 0], shape_matched: {friction: 0.2}}
  - {name: slab, shape: {box: {min: [-0.1, -0.06, -0.05], max: [0.5, 0, 0.15]}}, shape_matched: {friction: 0.2}, pins: [{shape: {plane: {}}}]})"));
  const Vec3d centre = Mean(Of(0, last, last.positions));
  const double slide = 1 / (2 * 0.2 * 9.81);
  ExpectAgreement("Coulomb, a block thrown along another", centre.x - 0.05, slide, 0.008 / slide);
  EXPECT_NEAR(centre.y, 0.02, 5e-4);
}

// The centre of one copy of kBlock, which has 125 particles.
Vec3d CentreOf(const Particles& frame, ptrdiff_t block) {
  return Mean({frame.positions.begin() + 125 * block, frame.positions.begin() + 125 * (block + 1)});
}

TEST(ShapeMatchedBodies, ThatStartInsideEachOtherSeparateSlowly) {
  for (const std::string second :
       {"position: [0.07, 0.005, 0.01]", "position: [0.05, 0, 0]",
        "position: [0.03, 0.02, 0.03], rotation: [0, 25, 0]", "position: [0.01, 0.003, 0]"}) {
    const Particles last = Simulate(
        SceneFrom(kBlock, {"frames=145", "objects.a.copies={list: [{}, {" + second + "}]}"}),
        [](const Particles& frame) { EXPECT_LT(RootMeanSquare(frame.velocities), 0.5); });
    EXPECT_GT(Length(CentreOf(last, 0) - CentreOf(last, 1)), 0.098) << second;
  }
}

TEST(Structures, ThatStartInsideAColliderRiseOutOfItSlowly) {
  for (const std::string keys :
       {"shape_matched: {}, shape: {box: {min: [0, -0.05, 0], max: [0.1, 0.05, 0.1]}}",
        "shape_matched: {stiffness: 5e4}, shape: {box: {min: [0, -0.05, 0], max: [0.1, 0.05, "
        "0.1]}}",
        "rope: {}, shape: {line: {from: [0, -0.05, 0], to: [0.3, 0.01, 0]}}",
        "cloth: {}, shape: {sheet: {origin: [0, -0.05, 0], u: [0.2, 0.06, 0], v: [0, 0, 0.2]}}"}) {
    const Particles last = Simulate(
        SceneFrom(kBlock, {"frames=37", "objects=[{name: a, " + keys + "}]"}),
        [&](const Particles& frame) { EXPECT_LT(RootMeanSquare(frame.velocities), 0.2) << keys; });
    EXPECT_NEAR(std::ranges::min(last.positions, {}, &Vec3d::y).y, 0.01, 5e-4) << keys;
  }
}

TEST(ShapeMatchedBodies, StandTenHighAndCarryAHundredTimesTheirMass) {
  const Particles stack = Simulate(
      SceneFrom(kBlock, {"frames=73", "objects.a.copies={count: [1, 10, 1], step: [0, 0.1, 0]}"}));
  EXPECT_LT(Length(CentreOf(stack, 9) - Vec3d{0.05, 0.95, 0.05}), 0.005);
  const Particles loaded = Simulate(
      SceneFrom(R"({frames: 25, spacing: 0.02, colliders: [{shape: {plane: {}}}], objects: [
      {name: a, shape: {box: {min: [0, 0, 0], max: [0.1, 0.1, 0.1]}}, shape_matched: {density: 100}},
      {name: b, shape: {box: {min: [0, 0.1, 0], max: [0.1, 0.2, 0.1]}}, shape_matched: {density: 10000}}]})"));
  EXPECT_LT(Length(CentreOf(loaded, 1) - Vec3d{0.05, 0.15, 0.05}), 0.005);
}

TEST(SoftBodies, RecoverTheirShapeToOneSpacingAfterASupersonicImpact) {
  for (const std::string stiffness : {"2e3", "1e4", "2e4", "1e5"}) {
    Particles first;
    const Particles last =
        Simulate(SceneFrom(kBlock, {"objects.a.shape.box.max=[0.2, 0.2, 0.2]",
                                    "objects.a.velocity=[0, -6, 0]", "gravity=[0, 0, 0]",
                                    "objects.a.transform.translate=[0, 0.1, 0]",
                                    "objects.a.shape_matched.stiffness=" + stiffness}),
                 [&](const Particles& frame) {
                   if (frame.header.frame() == 1) first = frame;
                   EXPECT_LE(RootMeanSquare(frame.velocities), 6.001) << stiffness;
                 });
    double worst = 0;
    for (size_t i = 0; i < last.ids.size(); ++i)
      worst = Max(worst, Abs(Length(last.positions[i] - Mean(last.positions)) -
                             Length(first.positions[i] - Mean(first.positions))));
    EXPECT_LT(worst, 0.02) << stiffness;
  }
}

// Lets a frictionless soft block settle, and returns the vector from its first particle to its
// last.
Vec3d SettledDiagonal(const std::string& keys, const std::vector<std::string>& more) {
  std::vector<std::string> overrides = {"frames=49",
                                        "objects.a.shape_matched={friction: 0, " + keys + "}",
                                        "fields=[{drag: {}, magnitude: 20}]"};
  overrides.insert(overrides.end(), more.begin(), more.end());
  const Particles last = Simulate(SceneFrom(kBlock, overrides));
  return last.positions.back() - last.positions.front();
}

TEST(SoftBodies, SagLessThanTheirModulusSays) {
  struct Case {
    double spacing, modulus, error;
  };
  for (const auto& [spacing, modulus, error] :
       {Case{0.02, 1e5, -0.095}, Case{0.01, 1e5, -0.054}, Case{0.02, 1e6, -0.17}}) {
    const Vec3d diagonal = SettledDiagonal(absl::StrCat("stiffness: ", modulus),
                                           {"frames=25", absl::StrCat("spacing=", spacing),
                                            "objects.a.shape.box.max=[0.1, 0.3, 0.1]"});
    // Between its lowest and highest particles, the column shortens by ρ · g · ∫ (0.3 - y) dy / E.
    const double length = 0.3 - spacing;
    ExpectKnownMiss(
        absl::StrCat("Hooke, a soft column's sag, ", modulus / 1000, " kPa, spacing ", spacing),
        length - diagonal.y, 9810 * 0.15 * length / modulus, error - 0.004, error + 0.004);
  }
}

TEST(SoftBodies, KeepADentOnlyIfPlastic) {
  const std::vector<std::string> pressed = {"gravity=[0, -300, 0]",
                                            "edits=[{frame: 12, set: gravity, to: [0, -0.1, 0]}]"};
  EXPECT_NEAR(Length(SettledDiagonal("stiffness: 1e5", pressed)), 0.08 * Sqrt(3), 1e-5);
  EXPECT_LT(SettledDiagonal("stiffness: 1e5, yield: 0.03", pressed).y, 0.07);
}

TEST(Debris, IsEmittedWholeAndDiesWhole) {
  size_t max_particles = 0;
  const Particles last = Simulate(
      SceneFrom(
          kBlock,
          {"emitters=[{into: a, point: {position: [0, 0.5, 0]}, speed: 2, rate: 8, end: 0.3}]",
           "colliders.0.on_contact=kill"}),
      [&](const Particles& frame) {
        EXPECT_EQ(frame.ids.size() % 125, 0);
        EXPECT_EQ(frame.surfaces.at(0).faces.size(), frame.ids.size() / 125 * 12);
        max_particles = Max(max_particles, frame.ids.size());
      });
  EXPECT_EQ(max_particles, 250);
  EXPECT_EQ(last.ids.size(), 0);
}

TEST(Structures, RefuseKeysAndNozzlesThatCouldNotWork) {
  const auto refusal = [](const std::string& change) {
    return std::string(SharedClient().Create(SceneFrom(kBlock, {change}), {}).status().message());
  };
  EXPECT_THAT(refusal("objects.a.transform={keys: [{time: 0, translate: [0, 1, 0]}]}"),
              testing::HasSubstr("key the pin"));
  EXPECT_THAT(
      refusal("emitters=[{into: a, nozzle: {radius: 0.1, direction: [0, 1, 0]}, speed: 1}]"),
      testing::HasSubstr("cannot be fed by a nozzle"));
}

}  // namespace
}  // namespace spindrift::test
