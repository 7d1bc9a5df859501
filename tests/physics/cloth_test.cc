// Cloth, ropes and hair.
#include <cmath>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "tests/harness/simulate.h"
#include "tests/harness/theory.h"
#include "tests/physics/known_miss.h"

namespace spindrift::test {
namespace {

double Lowest(const Particles& frame) { return std::ranges::min(frame.positions, {}, &Vec3d::y).y; }

TEST(Rope, StretchesByItsMaterialWhateverTheSettings) {
  for (const char* setting : {"seed=0", "spacing=0.025", "fps=60", "solver.substeps=400",
                              "solver.substeps=10", "solver={substeps: 10, iterations: 60}"}) {
    const Particles last = Simulate(Example("hanging-rope", {setting, "frames=241"}));
    ExpectAgreement(absl::StrCat("Hooke, a hanging rope, ", setting), Lowest(last), -0.03924, 0.01);
  }
}

TEST(Rope, IsHeldToItsLengthByTethers) {
  EXPECT_NEAR(Lowest(Simulate(Example("hanging-rope", {"objects.rope.rope.tethers=0.001"}))),
              -0.002, 1e-4);
}

TEST(Rope, HangsSlackAsACatenaryAndFallsWhenItsPinsRelease) {
  // One pin moves until the ends are 2 m apart. The rope is 2 · sinh(1) long, so it should then
  // hang as y = cosh(x), measured from the middle of the two pins.
  Simulate(SceneFrom(R"(frames: 122
spacing: 0.05
fields: [{drag: {}, magnitude: 5}]
objects:
  - name: rope
    shape: {line: {from: [-1.175201, 0, 0], to: [1.175201, 0, 0]}}
    rope: {bending: 0}
    pins:
      - {shape: {sphere: {center: [-1.175201, 0, 0], radius: 0.01}}, end: 5}
      - shape: {sphere: {center: [1.175201, 0, 0], radius: 0.01}}
        transform: {keys: [{time: 0, translate: [0, 0, 0]}, {time: 1, translate: [-0.350402, 0, 0]}]}
        end: 5)"),
           [](const Particles& frame) {
             if (frame.header.frame() == 122) {
               EXPECT_LT(frame.positions[0].y, -0.005);
             }
             for (size_t i = 0; frame.header.frame() == 121 && i < frame.ids.size(); ++i)
               Curve{"A slack rope, the catenary", "x, m", "y, m"}.Expect(
                   frame.positions[i].x, frame.positions[i].y,
                   std::cosh(frame.positions[i].x + 0.175201) - std::cosh(1), 0.005);
           });
}

TEST(Bending, DroopsACantileverAsIfItWereHalfASpacingLonger) {
  // The beam is pinned where x <= 0, and 0.2 m of it is free. Theory gives w · L⁴ / (8 · EI).
  const auto droop = [](double length) { return 0.1 * 9.81 * std::pow(length, 4) / (8 * 0.02); };
  for (const double spacing : {0.02, 0.01}) {
    const std::string start = absl::StrCat("[", -spacing, ", 0, 0]");
    for (const auto& [material, shape] :
         {std::pair("rope", absl::StrCat("line: {from: ", start, ", to: [0.2, 0, 0]}")),
          {"cloth", absl::StrCat("sheet: {origin: ", start, ", u: [", 0.2 + spacing,
                                 ", 0, 0], v: [0, 0, ", spacing, "]}")}}) {
      const Particles last = Simulate(SceneFrom(absl::StrCat(
          "{frames: 13, spacing: ", spacing, ", fields: [{drag: {}, magnitude: 50}], objects: ",
          "[{name: a, pins: [{shape: {plane: {normal: [1, 0, 0]}}}], ", material,
          ": {density: 0.1, bending: 0.02, stretch: 100}, shape: {", shape, "}}]}")));
      // The hinge at the last pinned particle bends for half a spacing on either side of it.
      const double error = droop(0.2 + spacing / 2) / droop(0.2) - 1;
      ExpectKnownMiss(
          absl::StrCat("Euler and Bernoulli, a cantilever of ", material, ", spacing ", spacing),
          -Lowest(last), droop(0.2), error - 0.01, error + 0.01);
    }
  }
}

TEST(Hair, StaysRootedInARotatingHead) {
  const Particles last = Simulate(SceneFrom(R"(frames: 25
spacing: 0.02
objects:
  - name: hair
    shape: {sphere: {radius: 0.1}}
    transform: {keys: [{time: 0, rotate: [0, 0, 0]}, {time: 0.5, rotate: [0, 90, 0], translate: [0, 0, 0]}, {time: 0.8, translate: [1, 0, 0]}]}
    hair: {strands: 50, length: 0.2})"));
  ASSERT_EQ(last.ids.size(), 50 * 11);
  for (size_t root = 0; root < last.ids.size(); root += 11) {
    EXPECT_NEAR(Length(last.positions[root] - Axis(0)), 0.1, 1e-5);
    EXPECT_NEAR(Length(last.positions[root + 1] - Axis(0)), 0.12, 1e-5);
    EXPECT_NEAR(Length(last.positions[root + 10] - last.positions[root + 9]), 0.02, 4e-4);
  }
}

TEST(Cloth, DrapesWithFewStretchedEdgesAndPassesThroughNothing) {
  Simulate(Example("cloth-drape"), [](const Particles& frame) {
    const std::vector<Vec3d>& p = frame.positions;
    ASSERT_EQ(p.size(), 10000);
    int stretched = 0;
    std::vector<std::pair<double, int>> by_x;
    for (int i = 0; i < 10000; ++i) {
      ASSERT_TRUE(p[i].y > 0 && Length(p[i] - Vec3d{0, 0.5, 0}) > 0.5);
      stretched += i % 100 > 0 && Length(p[i] - p[i - 1]) > 0.0206 ? 1 : 0;
      stretched += i >= 100 && Length(p[i] - p[i - 100]) > 0.0206 ? 1 : 0;
      by_x.emplace_back(p[i].x, i);
    }
    // Fewer than 1% of the 19,800 edges may be stretched by more than 3%.
    EXPECT_LT(stretched, 198);
    // If the cloth crossed itself, two vertices that are not neighbours would be within 0.73
    // spacings of each other.
    std::sort(by_x.begin(), by_x.end());
    int near = 0;
    for (auto a = by_x.begin(); a != by_x.end(); ++a) {
      for (auto b = a + 1; b != by_x.end() && b->first - a->first < 0.015; ++b) {
        const int i = a->second;
        const int j = b->second;
        if (std::abs(p[i].z - p[j].z) > 0.015 ||
            (std::abs(i % 100 - j % 100) < 2 && std::abs(i / 100 - j / 100) < 2))
          continue;
        near += Length(p[i] - p[j]) < 0.015 ? 1 : 0;
      }
    }
    EXPECT_EQ(near, 0) << frame.header.frame();
  });
}

constexpr const char* kSheet = R"(frames: 49
spacing: 0.05
objects: [{name: a, shape: {sheet: {u: [0.5, 0, 0], v: [0, 0, 0.5]}}, cloth: {density: 0.2}}]
)";

TEST(Cloth, FallsFlatAtTheSpeedThatItsDragGivesAndIsLiftedAtASlant) {
  const Vec3d flat = Mean(Simulate(SceneFrom(kSheet, {"wind=[0, 0, 0]"})).velocities);
  ExpectAgreement("Drag, a falling sheet's speed", flat.y, -std::sqrt(2 * 0.2 * 9.81 / (1.2 * 1.2)),
                  0.04);
  // The sheet is tilted 45° in a wind of 1 m/s for a millisecond. Its acceleration is ρ · v² / 2 ·
  // cos 45° over its density, times the drag coefficient of 1.2 along x and sin 45° along y.
  const Vec3d pushed =
      Mean(Simulate(SceneFrom(kSheet, {"wind=[1, 0, 0]", "gravity=[0, 0, 0]", "fps=1000",
                                       "frames=2", "objects.a.transform.rotate=[0, 0, -45]"}))
               .velocities);
  EXPECT_LT(Length(pushed * 1000 - Vec3d{3 * 1.2 * std::sqrt(0.5), 1.5, 0}), 0.02);
}

TEST(Cloth, SwellsUnderPressureAsAMembraneDoes) {
  const auto strain = [](int pressure) {
    const Particles last =
        Simulate(SceneFrom(absl::StrCat("{frames: 13, spacing: 0.03, gravity: [0, 0, 0], fields: "
                                        "[{drag: {}, magnitude: 40}], objects: [{name: a, shape: "
                                        "{sphere: {radius: 0.2}}, cloth: {pressure: ",
                                        pressure, "}}]}")));
    EXPECT_LT(Length(Mean(last.velocities)), 1e-3);
    return RootMeanSquare(last.positions) / 0.2 - 1;
  };
  // The tension is p · r / 2, and the default stiffness is 1,000 N/m. The sphere is a net of halved
  // squares, whose diagonals carry none of the tension.
  ExpectAgreement("Laplace, a balloon's strain", strain(150), 150 * 0.2 / 2 / 1000, 0.05);
  EXPECT_NEAR(strain(0), 0, 1e-5);
}

TEST(Cloth, TearsOnlyPastItsLimitAndLosesThoseFaces) {
  const auto pulled_to = [](double strain) {
    return Simulate(SceneFrom(
        kSheet,
        {"gravity=[0, 0, 0]", "objects.a.cloth.tear=0.2",
         absl::StrCat("objects.a.pins=[{shape: {plane: {normal: [1, 0, 0]}}}, {shape: {plane: "
                      "{point: [0.5, 0, 0], normal: [-1, 0, 0]}}, "
                      "transform: {keys: [{time: 0, translate: [0, 0, 0]}, {time: 1, translate: [",
                      strain / 2, ", 0, 0]}]}}]")}));
  };
  EXPECT_EQ(pulled_to(0.17).surfaces.at(0).faces.size(), 100);
  const Particles torn = pulled_to(1);
  const client::Surface& left = torn.surfaces.at(0);
  EXPECT_TRUE(left.faces.size() <= 90 && left.faces.size() > 50) << left.faces.size();
  for (const auto& [a, b, c, d] : left.faces)
    EXPECT_LT(Length(torn.positions[a] - torn.positions[b]), 0.06);
}

TEST(Cloth, IsWeldedAndWorksWhereThreeSheetsMeet) {
  const Scratch folder;
  const std::string fins = folder.Write("fins.obj", R"(v 0 0 0
v 0 0.2 0
v 0.2 0 0
v 0 0 0
v 0 0.2 0
v -0.2 0 0
v 0 0 0
v 0 0.2 0
v 0 0 0.2
f 1 2 3
f 4 5 6
f 7 8 9
)");
  const Particles last = Simulate(SceneFrom(
      kSheet,
      {"objects.a.shape={mesh: {file: '" + fins + "'}}", "fields=[{drag: {}, magnitude: 5}]",
       "objects.a.pins=[{shape: {sphere: {center: [0.2, 0, 0], radius: 0.01}}}]"}));
  EXPECT_GT(last.ids.size(), 20);
  EXPECT_TRUE(Lowest(last) > -0.42 && Lowest(last) < -0.2) << Lowest(last);
}

TEST(Cloth, LosesItsFacesWhereItsParticlesAreKilled) {
  const Particles last =
      Simulate(SceneFrom(kSheet, {"frames=3", "kills=[{when: position.x > 0.32}]"}));
  EXPECT_EQ(last.ids.size(), 7 * 11);
  EXPECT_EQ(last.surfaces.at(0).faces.size(), 60);
}

}  // namespace
}  // namespace spindrift::test
