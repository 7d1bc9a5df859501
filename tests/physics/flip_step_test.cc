// The step of the FLIP solver, and the shorter ones that far bodies take within it.
#include "tests/harness/rigid.h"
#include "tests/physics/pool.h"

namespace spindrift::test {
namespace {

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

// A block floats in a tank. The other bodies are far from it, on a floor of their own.
client::SceneFile FloatBeside(const std::string& bodies, const std::string& keys = "",
                              const std::string& colliders = "") {
  return SceneOf("frames: 25, spacing: 0.02, ", keys,
                 PoolIn({0.6, 1, 0.4}, 0.2,
                        bodies + "{name: block, rigid: {density: 500}, shape: {box: {min: [0.2, "
                                 "0.16, 0.1], max: [0.4, 0.26, 0.3]}}}, ",
                        colliders + "{shape: {plane: {}}}, "));
}

constexpr const char* kSkiddingDie =
    "{name: die, rigid: {}, velocity: [8, 0, 0], shape: {box: {min: [3, 0, 0], max: [3.05, 0.05, "
    "0.05]}}}, ";

TEST(Flip, KeepsItsStepsBesideAFarBodyWhileAnotherFloats) {
  const auto run = [](const std::string& bodies) {
    int64_t steps = 0;
    const Particles last = Simulate(FloatBeside(bodies),
                                    [&](const Particles& frame) { steps += frame.header.steps(); });
    return std::pair(steps, last);
  };
  const auto [steps_alone, alone] = run("");
  const auto [steps, last] = run(kSkiddingDie);
  EXPECT_EQ(steps, steps_alone);
  EXPECT_NEAR(last.positions[1].y, alone.positions[0].y, 0.002);
  const Particles dry = Simulate(SceneOf("frames: 25, ", kFloor, "objects: [", kSkiddingDie, "]"));
  EXPECT_NEAR(last.positions[0].x, dry.positions[0].x, 0.05);
  EXPECT_NEAR(last.positions[0].y, 0.025, 0.002);
}

// The die runs into a collider that kills, and the lamp tears its chain.
client::SceneFile BreakAndKillFarAway() {
  return FloatBeside(absl::StrCat(kSkiddingDie,
                                  "{name: lamp, rigid: {}, velocity: [0, 0, 3], shape: {sphere: "
                                  "{center: [-3, 1, 0], radius: 0.03}}}, "),
                     "joints: [{bodies: lamp, ball: {anchor: [-3, 1.2, 0]}, break_force: 3}], ",
                     "{on_contact: kill, shape: {box: {min: [6, 0, -1], max: [7, 1, 1]}}}, ");
}

TEST(Flip, BreaksJointsAndKillsBodiesWithinItsStep) {
  const Particles last = Simulate(BreakAndKillFarAway());
  EXPECT_EQ(std::ranges::count(last.objects, 0), 0);
  const std::vector<Vec3d> lamp = Of(1, last, last.positions);
  ASSERT_EQ(lamp.size(), 1);
  EXPECT_NEAR(lamp[0].y, 0.03, 0.005);
  EXPECT_GT(lamp[0].z, 1);
}

TEST(Flip, GivesFarBodiesTheSameBitsOnSeveralDevices) {
  v1::SessionOptions split;
  split.add_devices("strict:0");
  split.add_devices("strict:1");
  split.set_partitions(3);
  EXPECT_EQ(FrameHashes(BreakAndKillFarAway(), split), FrameHashes(BreakAndKillFarAway()));
}

}  // namespace
}  // namespace spindrift::test
