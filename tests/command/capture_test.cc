// Tests the capture that a failure leaves, and `spindrift replay`.
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include <absl/strings/str_cat.h>

#include "tests/harness/shared_server.h"

namespace spindrift::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class Captures : public testing::Test, protected SharedServer {};

TEST_F(Captures, ReplayAnywhereAndNameTheKernelThatWroteTheFirstBadValue) {
  Start("--state-dir state");
  const std::string id = Expect(
      "spindrift submit puddle.yaml --set solver.max_iterations=8 --partitions 2 --set "
      "'fields=[{expression: \"[time > 0.19 && id "
      "== 7 ? 1e12 : 0, 0, 0]\"}]' "
      "--set 'edits=[{frame: 2, move: ring, to: [0, 0.1, 0]}]'");
  const v1::Session failed = AwaitState(Connect(), id, v1::Session::FAILED);
  EXPECT_FALSE(failed.may_resume());
  Expect("spindrift fetch " + id, 1, "spindrift replay " + id + ".capture");
  Stop(SIGTERM);
  EXPECT_EQ(Contents(folder / id + ".capture"),
            Contents(folder / "state/sessions/" + id + "/failure.capture"));
  StartAgain();
  EXPECT_EQ(Must(Connect().Get(id)).error(), failed.error());
  for (const char* flags : {"", " --partitions 1 --simd-width 1", " --devices strict"}) {
    const std::string output =
        Expect("rm -f puddle.yaml ring.obj; spindrift replay " + id + ".capture" + flags, 1,
               failed.error());
    EXPECT_THAT(output, ContainsRegex("From frame 5, release .* fails in the same way"));
    EXPECT_THAT(
        output,
        ContainsRegex(
            "the kernel effects.[a-z_]+ wrote velocity.x = [0-9.e+]+ for particle 7 of \"water\""));
  }
}

TEST_F(Captures, OfARunAreLeftInTheCurrentFolderOrWithTheCheckpoints) {
  const std::string run =
      "spindrift run puddle.yaml --set 'fields=[{expression: \"[time > 0.1 ? log(-time) : 0, 0, "
      "0]\"}]' ";
  Expect(run + "--capture ''", 1, "not finite");
  EXPECT_FALSE(fs::exists(folder / "puddle.capture"));
  Expect(run + "--checkpoint saved", 1, "spindrift replay saved/puddle.capture");
  Expect(run, 1, "spindrift replay puddle.capture");
  EXPECT_THAT(Expect("spindrift replay puddle.capture", 1, "fails in the same way"),
              HasSubstr("the kernel effects."));
  for (const auto size :
       {fs::file_size(folder / "puddle.capture") - 14, uintmax_t{500}, uintmax_t{3}}) {
    fs::resize_file(folder / "puddle.capture", size);
    Expect("spindrift replay puddle.capture", 2, "puddle.capture is not a whole capture");
  }
  Expect("spindrift replay saved/*.ckpt", 2, "is not a whole capture");
}

TEST_F(Captures, OfVersionOneStillReplay) {
  Expect("spindrift replay " + (kSourceRoot / "tests/fixtures/version-1/failure.capture").string(),
         1, "From frame 2, release");
}

TEST_F(Captures, TheWatchdogFailsAStalledSessionAndNamesItsLastKernels) {
  // The strict device does all its work at a wait, which takes seconds for so many particles.
  Start("--state-dir state --devices cpu,strict --watchdog 500ms");
  const client::Client client = Connect();
  v1::SessionOptions options = Submitted();
  options.add_devices("strict");
  const std::string id =
      Must(client.Create(Puddle(3, {"spacing=0.004", "solver.fluid=dfsph"}), options)).id();
  const v1::Session failed = AwaitState(client, id, v1::Session::FAILED);
  EXPECT_THAT(
      failed.error(),
      ContainsRegex(
          "has stalled: no kernel has started for 500ms. The last were [a-z]+\\.[a-z_]+, "));
  EXPECT_TRUE(failed.may_resume());
  Eventually("a capture",
             [&] { return fs::exists(folder / "state/sessions/" + id + "/failure.capture"); });
  EXPECT_OK(client.Delete(id));
  EXPECT_EQ(Stop(SIGTERM), 0);
}

TEST_F(Captures, ASessionThatCrashesTheServerIsFailedAndTheOthersGoOn) {
  Start("--state-dir state", "ulimit -c 0; exec ");
  const client::Client client = Connect("", 60);
  const std::string culprit = Must(client.Create(Puddle(1'000'000), Submitted())).id();
  Eventually("some frames", [&] { return Must(client.Get(culprit)).latest_frame() > 3; });
  const std::string other = Must(client.Create(Puddle(200), Submitted())).id();
  for (const auto& task : fs::directory_iterator(absl::StrCat("/proc/", server->id(), "/task"))) {
    if (Contents(task.path() / "comm") != "step-" + culprit.substr(0, 10) + "\n") continue;
    syscall(SYS_tgkill, server->id(), std::stoi(task.path().filename()), SIGILL);
    break;
  }
  EXPECT_EQ(server->Wait().code, 128 + SIGILL);
  StartAgain();
  EXPECT_THAT(Must(client.Get(culprit)).error(),
              HasSubstr("the server crashed while it made this frame"));
  EXPECT_EQ(HashesOf(client, other), FrameHashes(Puddle(200)));
  Expect("spindrift replay state/sessions/" + culprit + "/failure.capture", 0, "without a fault");
}

}  // namespace
}  // namespace spindrift::test
