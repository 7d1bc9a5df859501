// Spray, foam and bubbles.
#include <gmock/gmock.h>

#include "tests/harness/simulate.h"

namespace spindrift::test {
namespace {

constexpr const char* kWhitewaterPool = R"(spacing: 0.02
objects:
  - {name: pool, shape: {box: {min: [0, 0, 0], max: [0.3, 0.2, 0.3]}}, fluid: {}}
  - {name: foam, particles: {}}
whitewater: [{into: foam, lifetime: 0.3}]
colliders: [{shape: {box: {min: [0, 0, 0], max: [0.3, 2, 0.3]}}, container: true}]
)";

TEST(Whitewater, IsSprayAboveTheLiquidFoamOnItAndBubblesInIt) {
  std::vector<Particles> frames;
  Simulate(
      SceneFrom(kWhitewaterPool, {"frames=25", "preroll=0.5",
                                  "edits=[{frame: 1, add: foam, particles: {positions: [[0.1, 0.8, "
                                  "0.1], [0.2, 0.05, 0.2]]}}]"}),
      [&](const Particles& frame) { frames.push_back(frame); });
  const size_t spray = 15 * 10 * 15;
  const size_t bubble = spray + 1;
  ASSERT_EQ(frames.back().ids.size(), bubble + 1) << "still water made whitewater";
  const Particles& early = frames[6];
  EXPECT_EQ(early.floats.at("whitewater")[spray], 1);
  EXPECT_NEAR(early.positions[spray].y, 0.8 - 9.81 / 2 * 0.25 * 0.25, 1e-4);
  EXPECT_EQ(early.floats.at("whitewater")[bubble], 3);
  EXPECT_NEAR(early.velocities[bubble].y, 0.25, 0.02);
  for (const size_t i : {spray, bubble}) {
    EXPECT_EQ(frames.back().floats.at("whitewater")[i], 2);
    EXPECT_NEAR(frames.back().positions[i].y, 0.2, 0.015);
  }
}

TEST(Whitewater, IsCarriedByTheLiquid) {
  const std::string added = "{positions: [[0.1, 0.2, 0.1], [0.2, 0.1, 0.2]]}";
  const Particles last = Simulate(SceneFrom(
      kWhitewaterPool,
      {"frames=13", "colliders=[]", "gravity=[0, 0, 0]", "objects.pool.velocity=[0.5, 0, 0]",
       "edits=[{frame: 1, add: foam, particles: " + added + "}]"}));
  for (const size_t i : {2250, 2251})
    EXPECT_LT(Length(last.velocities.at(i) - Vec3d{0.5, 0, 0}), 1e-3);
}

TEST(Whitewater, IsBornWhereAJetPlungesInProportionToItsRateAndPushesNothing) {
  struct Result {
    std::vector<Vec3d> liquid;
    double births = 0;
  };
  const auto run = [](const std::string& rates) {
    const Particles last = Simulate(SceneFrom(
        kWhitewaterPool, {"frames=7", "whitewater=[{into: foam, lifetime: 9, " + rates + "}]",
                          "objects=[{name: pool, shape: {box: {min: [0, 0, 0], max: [0.3, 0.2, "
                          "0.3]}}, fluid: {}}, {name: jet, "
                          "shape: {box: {min: [0.1, 0.3, 0.1], max: [0.2, 0.6, 0.2]}}, velocity: "
                          "[0, -3, 0], fluid: {}}, "
                          "{name: foam, particles: {}}]"}));
    Result result;
    for (size_t i = 0; i < last.ids.size(); ++i) {
      if (last.objects[i] == 2) {
        ++result.births;
      } else {
        result.liquid.push_back(last.positions[i]);
      }
    }
    return result;
  };
  const Result none = run("trapped_air: 0, crests: 0");
  const Result some = run("trapped_air: 40, crests: 0");
  const Result more = run("trapped_air: 120, crests: 0");
  EXPECT_EQ(none.births, 0);
  EXPECT_GT(some.births, 400);
  // The counts are Poisson, and the tolerance is four standard deviations of this difference.
  EXPECT_NEAR(more.births / 3, some.births, 4 * Sqrt(some.births * 4 / 3));
  EXPECT_TRUE(more.liquid == none.liquid);
}

TEST(Whitewater, IsBornAtTheCrestOfAWave) {
  const Particles last = Simulate(Example(
      "dam-break",
      {"spacing=0.08", "frames=36",
       "objects=[{name: water, shape: {box: {min: [0, 0, 0], max: [1, 2, 1.5]}}, fluid: {}}, "
       "{name: foam, particles: {}}]",
       "whitewater=[{into: foam, lifetime: 9, trapped_air: 0, crests: 40}]"}));
  EXPECT_GT(std::ranges::count(last.objects, 1), 20);
}

}  // namespace
}  // namespace spindrift::test
