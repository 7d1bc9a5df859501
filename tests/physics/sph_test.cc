// What is particular to the SPH solvers: how much they damp a wave, and what sets their step.
#include <cmath>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "tests/harness/simulate.h"
#include "tests/harness/theory.h"

namespace spindrift::test {
namespace {

// Gravity leans for half a period, and then the water sloshes freely.
constexpr const char* kSloshingTank =
    R"({frames: 64, gravity: [0.6, -9.81, 0], solver: {fluid: dfsph},
    objects: [{name: water, fluid: {}, shape: {box: {min: [0, 0, 0], max: [1, 0.4, 0.1]}}}],
    colliders: [{container: true, shape: {box: {min: [0, 0, 0], max: [1, 0.8, 0.1]}}}],
    edits: [{frame: 16, set: gravity, to: [0, -9.81, 0]}]})";

TEST(Dfsph, SloshesAtAirysPeriodAndLosesAtMost18PercentInOne) {
  for (const char* spacing : {"0.02", "0.025"}) {
    std::vector<double> offsets;
    Simulate(SceneFrom(kSloshingTank, {absl::StrCat("spacing=", spacing)}),
             [&](const Particles& frame) { offsets.push_back(Mean(frame.positions).x - 0.5); });
    const std::vector<Extreme> extremes = FindExtremes(offsets, 10);
    ASSERT_EQ(extremes.size(), 4) << spacing;
    ExpectAgreement(absl::StrCat("Airy, the period of sloshing at a spacing of ", spacing),
                    (extremes[3].at - extremes[1].at) / 24,
                    2 * M_PI / std::sqrt(9.81 * M_PI * std::tanh(M_PI * 0.4)), 0.03);
    EXPECT_THAT((extremes[3].value - extremes[2].value) / (extremes[1].value - extremes[0].value),
                testing::AllOf(testing::Ge(0.82), testing::Le(1)))
        << spacing;
  }
}

// Returns how many steps a pool takes beside a crate or a paddle that flies at 20 m/s.
int64_t StepsBeside(const std::string& objects, const std::string& colliders) {
  return Simulate(SceneFrom(absl::StrCat(
                      "{frames: 2, spacing: 0.02, solver: {fluid: dfsph}, objects: [", objects,
                      "{name: water, fluid: {}, shape: {box: {min: [0, 0, 0], max: [0.1, 0.1, "
                      "0.1]}}}], colliders: [",
                      colliders, "{shape: {plane: {}}}]}")))
      .header.steps();
}

TEST(SphStep, IsShortenedOnlyByABodyThatIsNearTheLiquid) {
  const auto steps = [](double z, double speed) {
    return StepsBeside(absl::StrCat("{name: crate, rigid: {}, shape: {box: {min: [-1, 0.2, 0], "
                                    "max: [0, 0.5, 0.3]}}, transform: {translate: [0, 0, ",
                                    z, "]}, velocity: [", speed, ", 0, 0]},"),
                       "");
  };
  EXPECT_EQ(steps(3, 20), steps(3, 0));
  EXPECT_GT(steps(0, 20), 2 * steps(0, 0));
}

TEST(SphStep, IsShortenedOnlyByAColliderThatIsNearTheLiquid) {
  const auto steps = [](double z) {
    return StepsBeside(
        "", absl::StrCat("{shape: {box: {min: [-1, 0, ", z, "], max: [0, 0.3, ", z + 0.1,
                         "]}}, transform: {keys: [{time: 0, translate: [0, 0, 0]}, {time: 1, "
                         "translate: [20, 0, 0]}]}},"));
  };
  EXPECT_EQ(steps(3), StepsBeside("", ""));
  EXPECT_GT(steps(0.15), 2 * steps(3));
}

}  // namespace
}  // namespace spindrift::test
