// Every example, shrunk, must give the same files however it is run.
#include <cmath>
#include <csignal>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "tests/command/example_hashes.h"
#include "tests/harness/process.h"
#include "tests/harness/ranks.h"
#include "tests/harness/simulate.h"

namespace spindrift::test {
namespace {

std::vector<std::string> ExampleNames() {
  std::vector<std::string> names;
  for (const auto& [name, bytes] : FilesIn(kExamples)) {
    if (name.ends_with(".yaml")) names.push_back(fs::path(name).stem());
  }
  return names;
}

// The hash of the last frame in the JSON that --stats writes.
std::string LastHashIn(const std::string& stats) {
  const size_t key = stats.rfind("\"hash\"");
  return stats.substr(stats.find('"', stats.find(':', key)) + 1, 16);
}

class EveryExample : public testing::TestWithParam<std::string> {
 protected:
  // Shrinks the example to about 800 particles, for half a second, with few substeps.
  EveryExample() {
    const client::SceneFile scene = Example(GetParam());
    const v1::SceneSize size = Must(SharedClient().Check(Example(GetParam(), {"frames=13"})));
    const auto particles = static_cast<double>(size.particles() + size.emitted_particles());
    // A coarser spacing does not reduce the number of rigid bodies.
    const char* fewer =
        GetParam() == "box-pile" ? "--set 'objects.crates.copies.count=[6, 10, 4]' " : "";
    // With so few substeps, its cloth needs short steps.
    const char* shorter = GetParam() == "showpiece" ? "--set solver.max_step=0.003 " : "";
    command = absl::StrCat("exec spindrift run '", (kExamples / GetParam()).string(),
                           ".yaml' --set frames=13 --set fps=24 --set solver.substeps=24 "
                           "--set solver.iterations=6 --set spacing=",
                           scene.scene().spacing() * std::max(std::cbrt(particles / 800), 1.0), " ",
                           fewer, shorter);
  }

  std::map<std::string, std::string> FilesFrom(const std::string& flags) const {
    fs::remove_all(folder / "out");
    const Outcome outcome = Shell(folder, command + "--out out/#.ply " + flags);
    EXPECT_EQ(outcome.code, 0) << outcome.output;
    return FilesIn(folder / "out");
  }

  Scratch folder;
  std::string command;
};
using EveryExampleOnRanks = WithMpi<EveryExample>;

std::string NameOf(const testing::TestParamInfo<std::string>& named) {
  return absl::StrReplaceAll(named.param, {{"-", "_"}});
}
INSTANTIATE_TEST_SUITE_P(Scene, EveryExample, testing::ValuesIn(ExampleNames()), NameOf);
INSTANTIATE_TEST_SUITE_P(Scene, EveryExampleOnRanks, testing::ValuesIn(ExampleNames()), NameOf);

TEST_P(EveryExample, GivesTheSameFilesOnAnyThreadsLanesPartitionsAndDevices) {
  const auto reference = FilesFrom("--devices cpu --threads 1 --stats stats.json");
  ASSERT_EQ(reference.size(), 13);
  EXPECT_EQ(LastHashIn(Contents(folder / "stats.json")), kExampleHashes.at(GetParam()))
      << "the results of " << GetParam() << " have changed";
  EXPECT_NE(reference.at("1.ply"), reference.at("13.ply"));
  const ServerProcess remote;
  std::vector<std::string> ways = {
      "--threads 2", "--partitions 2", "--partitions 7 --balance off",
      "--devices strict:0,strict:1 --partitions 3 --device-memory 100KiB",
      "--server " + remote.address};
  for (const int width : SharedClient().info().simd_widths()) {
    ways.push_back(absl::StrCat("--devices cpu --simd-width ", width));
  }
  for (const std::string& way : ways) EXPECT_TRUE(FilesFrom(way) == reference) << way;
}

TEST_P(EveryExampleOnRanks, GivesTheSameFilesOnOneToFourWithBalancingOnAndOff) {
  command += "--set frames=7 ";
  const auto reference = FilesFrom("--threads 1");
  Process server(
      folder, "exec " + Launcher(4) +
                  "spindrift-server --listen 127.0.0.1:0 --http=off --devices cpu --log-level off");
  const std::string flags = "--server " + server.AwaitLine("listening on ");
  for (const char* way : {"--ranks 2", "--ranks 2 --balance off", "--ranks 3 --partitions 5",
                          "--ranks 3 --balance off", "--ranks 4", "--ranks 4 --balance off"})
    EXPECT_TRUE(FilesFrom(flags + " " + way) == reference) << way;
  server.Signal(SIGTERM);
  server.Wait();
}

TEST_P(EveryExample, GivesTheSameFilesAfterAKillAndAResumeOnOtherPartitions) {
  const auto reference = FilesFrom("");
  const std::string flags = "--out resumed/#.ply --checkpoint saved --checkpoint-every 2 ";
  // The strict device is slow enough to be caught in the middle.
  Process victim(folder, command + flags + "--devices strict --partitions 2");
  while (!fs::exists(folder / "resumed/5.ply")) usleep(1000);
  victim.SignalGroup(SIGKILL);
  EXPECT_EQ(victim.Wait().code, 128 + SIGKILL);
  ASSERT_LT(FilesIn(folder / "resumed").size(), 13);

  const Outcome resumed = Shell(folder, command + flags + "--partitions 5");
  EXPECT_THAT(resumed.output, testing::HasSubstr("resuming from frame"));
  EXPECT_TRUE(AreSame(FilesIn(folder / "resumed"), reference));
  EXPECT_TRUE(fs::is_empty(folder / "tmp")) << "the killed server's folder was not cleared away";
}

TEST(SameBits, QuadsThatDoNotFillTheLastLanesPileUpAlike) {
  const Scratch folder;
  const auto files_from = [&](int width) {
    const Outcome outcome =
        Shell(folder, absl::StrCat("spindrift run '", (kExamples / "quads.yaml").string(),
                                   "' --set frames=25 --set 'objects.tiles.copies.count=[3, 7, 1]' "
                                   "--devices cpu --simd-width ",
                                   width, " --out ", width, "/#.ply"));
    EXPECT_EQ(outcome.code, 0) << outcome.output;
    return FilesIn(folder / std::to_string(width));
  };
  const auto reference = files_from(1);
  for (const int width : SharedClient().info().simd_widths())
    EXPECT_TRUE(width == 1 || files_from(width) == reference) << width;
}

// The hash changes only with the arithmetic. It holds for every compiler, processor and device.
TEST(SameBits, OneHashHoldsOnEveryMachine) {
  EXPECT_EQ(FrameHashes(Example("shapes", {"spacing=0.04", "frames=10"})).back(),
            0x1699B0FE2216A5C9U);
}

}  // namespace
}  // namespace spindrift::test
