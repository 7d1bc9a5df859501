// Balancing, spilling, and the command that measures scaling.
#include <absl/strings/str_cat.h>
#include <google/protobuf/util/json_util.h>

#include "client/output/json.h"
#include "client/scale/findings.h"
#include "tests/harness/shared_server.h"

namespace spindrift::test {
namespace {

using testing::HasSubstr;

v1::Session RunOut(const client::SceneFile& scene, v1::SessionOptions options,
                   std::vector<uint64_t>* hashes = nullptr) {
  const client::Client& client = SharedClient();
  options.set_tenure(v1::SessionOptions::SUBMITTED);
  const std::string id = Must(client.Create(scene, options)).id();
  const std::vector<uint64_t> found = HashesOf(client, id);
  if (hashes != nullptr) *hashes = found;
  return Must(client.Get(id));
}

v1::SessionOptions Cut(int partitions, bool is_fixed = false) {
  v1::SessionOptions options;
  options.set_partitions(partitions);
  options.set_fixed_cuts(is_fixed);
  return options;
}

TEST(Balancing, KeepsTheSharesEvenWhileADamBreaks) {
  const client::SceneFile scene = Example("dam-break", {"spacing=0.035", "frames=14"});
  EXPECT_LT(RunOut(scene, Cut(4)).worst_imbalance(), 1.1);
  EXPECT_GT(RunOut(scene, Cut(4, /*is_fixed=*/true)).worst_imbalance(), 1.2);
}

TEST(Balancing, SpreadsALiquidThatStartsWithNoParticles) {
  EXPECT_LT(RunOut(Example("tap", {"frames=12", "spacing=0.006"}), Cut(4)).imbalance(), 1.15);
}

TEST(Ghosts, GrowWithTheAreaOfTheCuts) {
  const auto ghosts = [](const char* spacing) {
    const v1::Session session = RunOut(Example("dam-break", {spacing, "frames=1"}), Cut(2));
    return static_cast<double>(session.ghosts());
  };
  // Eight times the particles have four times the area.
  EXPECT_NEAR(ghosts("spacing=0.04") / ghosts("spacing=0.08"), 4, 1.5);
}

TEST(OutOfCore, AQuarterOfTheMemoryGivesTheSameBitsAndIsKeptTo) {
  const client::Client& client = SharedClient();
  const client::SceneFile scene = Puddle(4, {"spacing=0.025"});
  for (const char* device : {"cpu", "strict:0"}) {
    v1::SessionOptions options;
    options.add_devices(device);
    const auto run = [&](std::vector<uint64_t>& hashes) {
      const std::string id = Must(client.Create(scene, options)).id();
      v1::Session session;
      for (int frame = 2; frame < 4; ++frame) {
        Must(client.Step(id));
        session = AwaitState(client, id, v1::Session::PAUSED);
        if (options.device_memory_bytes() > 0) {
          EXPECT_LE(session.device_memory_bytes(), options.device_memory_bytes());
        }
      }
      Must(client.Run(id));
      hashes = HashesOf(client, id);
      return session;
    };
    std::vector<uint64_t> free;
    std::vector<uint64_t> capped;
    const v1::Session whole = run(free);
    EXPECT_EQ(whole.most_spilled_bytes(), 0);
    options.set_device_memory_bytes(whole.device_memory_bytes() / 4);
    EXPECT_GE(run(capped).most_spilled_bytes(), 3 * options.device_memory_bytes()) << device;
    EXPECT_EQ(capped, free) << device;
  }
}

TEST(OutOfCore, TellsTheUserAndLeavesNoFile) {
  const SharedServer shared;
  shared.Expect("spindrift run puddle.yaml --devices cpu --device-memory 16KiB", 0,
                "of it is in mapped files");
  EXPECT_TRUE(fs::is_empty(shared.folder / "tmp"));
  shared.Expect("spindrift run puddle.yaml --device-memory lots", 2, "is not a size");
}

TEST(OutOfCore, SaysWhereThereWasNoRoom) {
  SharedServer shared;
  shared.Start("--devices cpu --state-dir state --device-memory 16KiB", "TMPDIR=nowhere exec ");
  shared.Expect("spindrift run puddle.yaml --server $SPINDRIFT_SERVER --capture ''", 1,
                "there is no room in nowhere");
}

client::Trial TrialOf(double particles, double step_seconds) {
  return {.particles = particles, .frames = 1, .steps = 10, .seconds = 10 * step_seconds};
}

TEST(Scale, FindsAStepsFixedCostAndTheParticlesWithinABudget) {
  std::vector<client::Trial> sweep;
  for (const double particles : {8000, 4000, 2000, 1000})
    sweep.push_back(TrialOf(particles, 1e-3 + 1e-6 * particles));
  EXPECT_NEAR(client::FitStepCost(sweep).fixed, 1e-3, 1e-9);
  EXPECT_NEAR(client::FitStepCost(sweep).per_particle, 1e-6, 1e-12);
  EXPECT_NEAR(client::ParticlesWithin(sweep, 0.04).value(), 3000, 60);
  EXPECT_FALSE(client::ParticlesWithin(sweep, 1));
}

TEST(Scale, ProjectsByItsFormulas) {
  client::Study study{{.latency_us = 10, .bandwidth_gbps = 8}};
  study.strong = study.sweep = {TrialOf(1e6, 1)};
  study.strong[0].replicated_fraction = 0.01;
  study.traffic = {.sent_bytes = 32e6, .exchanges = 20, .sums = 10};
  const client::Projection at_256 = client::Project(study).at(8);
  EXPECT_EQ(at_256.devices, 256);
  EXPECT_DOUBLE_EQ(at_256.compute, 0.01 + 0.99 / 256);
  // An eighth of the particles of one of 32 partitions have a quarter of its surface.
  EXPECT_NEAR(at_256.exchange, 20 * 10e-6 + 1e6 / 4 / 1e9, 1e-12);
  EXPECT_NEAR(at_256.sums, 10 * 8 * 10e-6, 1e-12);
  EXPECT_EQ(client::Project(study).back().devices, 1024);
}

TEST(Scale, NoticesHashesThatDiffer) {
  client::Study study;
  study.strong = {{.hashes = {1, 2, 3}}, {.hashes = {1, 2, 3}}};
  study.traffic.hashes = {1, 2, 3};
  EXPECT_FALSE(study.FirstDifference());
  study.strong[1].hashes[2] = 4;
  EXPECT_EQ(study.FirstDifference(), 2);
}

TEST(Scale, WritesATableJsonAndAPage) {
  const SharedServer shared;
  const std::string table = shared.Expect(
      "spindrift scale puddle.yaml --set spacing=0.016 --set frames=3 --counts 1,2 --out report");
  EXPECT_THAT(table, HasSubstr("The hashes of all 3 frames agree"));
  EXPECT_THAT(table, HasSubstr("Projection (not measured)"));
  client::JsonObject report;
  ASSERT_TRUE(google::protobuf::util::JsonStringToMessage(
                  Contents(shared.folder / "report/scale.json"), &report)
                  .ok());
  const auto particles = [&](const char* series, int i) {
    return report.fields()
        .at(series)
        .list_value()
        .values(i)
        .struct_value()
        .fields()
        .at("particles")
        .number_value();
  };
  EXPECT_EQ(particles("strong", 1), particles("strong", 0));
  EXPECT_NEAR(particles("weak", 1) / particles("weak", 0), 2, 0.5);
  EXPECT_NEAR(particles("sweep", 1) / particles("sweep", 0), 0.5, 0.15);
  const std::string page = Contents(shared.folder / "report/scale.html");
  EXPECT_THAT(page, HasSubstr("Where a step's time went"));
  EXPECT_THAT(page, testing::Not(testing::AnyOf(HasSubstr("nan"), HasSubstr("inf"))));
  shared.Expect("spindrift scale puddle.yaml --server 127.0.0.1:1", 2, "has its own threads");
}

}  // namespace
}  // namespace spindrift::test
