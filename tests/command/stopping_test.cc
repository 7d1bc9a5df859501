// Everything must stop when it is told to. The tests measure the CPU time that the server uses
// afterwards, which does not depend on how busy the machine is. `./dev bench --only stopping`
// measures the wall-clock time.
#include <sys/stat.h>

#include <csignal>
#include <fstream>

#include <absl/strings/str_cat.h>

#include "tests/harness/ranks.h"
#include "tests/harness/shared_server.h"

namespace spindrift::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// The limit is two threads for two seconds.
constexpr double kMaxCpuSeconds = 4;

pid_t ChildOf(const Process& parent) {
  std::string children;
  Eventually("it has a child", [&] {
    children = Contents(absl::StrCat("/proc/", parent.id(), "/task/", parent.id(), "/children"));
    return !children.empty();
  });
  return std::stoi(children);
}

// Measures from the stop until the process exits or is idle.
double CpuSecondsUsedBy(pid_t id, const std::function<void()>& stop) {
  const double before = CpuSecondsOf(id);
  double used = 0;
  stop();
  try {
    for (double earlier = -1; used > earlier + 0.02 && used < kMaxCpuSeconds;) {
      usleep(300'000);
      earlier = std::exchange(used, CpuSecondsOf(id) - before);
    }
  } catch (const std::runtime_error&) {
    return used;
  }
  return used;
}

class Stopping : public testing::TestWithParam<std::string>, protected SharedServer {
 protected:
  Stopping() { folder.Write("runaway.yaml", RunawayScene(GetParam())); }
};
INSTANTIATE_TEST_SUITE_P(In, Stopping,
                         testing::Values("kernel", "crowding", "substeps", "settling", "compiling"),
                         [](const auto& named) { return named.param; });

TEST_P(Stopping, ASignalEndsAPrivateRun) {
  Process job(folder,
              "exec spindrift run runaway.yaml --threads 2 --devices cpu --checkpoint saved");
  const pid_t own_server = ChildOf(job);
  AwaitWork(own_server, 1.5);
  ASSERT_LT(CpuSecondsUsedBy(own_server, [&] { job.SignalGroup(SIGINT); }), kMaxCpuSeconds);
  const Outcome outcome = job.Wait();
  EXPECT_EQ(outcome.code, 130) << outcome.output;
  EXPECT_TRUE(fs::is_empty(folder / "tmp"));
}

TEST_P(Stopping, AServerIsIdleOnceTheClientHasGone) {
  Start("--threads 2");
  Process job(folder, "exec spindrift run runaway.yaml --server " + address);
  AwaitWork(server->id(), 1.5);
  EXPECT_LT(CpuSecondsUsedBy(server->id(), [&] { job.Signal(SIGKILL); }), kMaxCpuSeconds);
}

TEST_P(Stopping, SigtermEndsAServerThatKeepsItsSessions) {
  Start("--threads 2 --state-dir state");
  const Process job(folder, Command("exec spindrift submit runaway.yaml"));
  AwaitWork(server->id(), 1.5);
  ASSERT_LT(CpuSecondsUsedBy(server->id(), [&] { server->Signal(SIGTERM); }), kMaxCpuSeconds);
  EXPECT_EQ(server->Wait().code, 0);
  EXPECT_THAT(Log(), Not(HasSubstr("session_failed")));
}

class Runaway : public testing::Test, protected SharedServer {
 protected:
  // Returns once the long kernel is under way.
  std::string Submit(const client::Client& client) const {
    const std::string id = Must(client.Create(SceneFrom(RunawayScene("kernel")), Submitted())).id();
    Eventually("its first frame", [&] { return Must(client.Get(id)).has_latest_frame(); });
    AwaitWork(server->id(), 1);
    return id;
  }
};

TEST_F(Runaway, HoldsUpNoOtherSessionAndEndsWhenItIsRemoved) {
  // With one thread the sessions alternate, and with four they share the pool.
  for (const char* threads : {"1", "2", "4"}) {
    Start(std::string("--threads ") + threads);
    const client::Client client = Connect();
    const std::string runaway = Submit(client);
    const std::string other = Must(client.Create(Puddle(6, {"spacing=0.02"}), Submitted())).id();
    AwaitState(client, other, v1::Session::FINISHED);
    EXPECT_EQ(Must(client.Get(runaway)).state(), v1::Session::RUNNING);
    EXPECT_LT(CpuSecondsUsedBy(server->id(), [&] { Expect("spindrift rm " + runaway); }),
              kMaxCpuSeconds);
    EXPECT_EQ(Stop(SIGTERM), 0);
  }
}

TEST_F(Runaway, IsTheOneThatTheWatchdogBlames) {
  Start("--threads 1 --watchdog 3s");
  const client::Client client = Connect();
  const std::string other = Must(client.Create(Puddle(1'000'000), Submitted())).id();
  const std::string runaway =
      Must(client.Create(SceneFrom(RunawayScene("kernel")), Submitted())).id();
  EXPECT_THAT(AwaitState(client, runaway, v1::Session::FAILED).error(), HasSubstr("flock"));
  EXPECT_EQ(Must(client.Get(other)).state(), v1::Session::RUNNING);
  EXPECT_LT(CpuSecondsUsedBy(server->id(), [&] { EXPECT_OK(client.Delete(other)); }),
            kMaxCpuSeconds);
}

TEST_F(Runaway, GivesTheSameBitsAfterPausesThatCutItsKernelShort) {
  const client::SceneFile scene =
      SceneFrom(RunawayScene("kernel"), {"emitters.0.bursts.0.count=10000", "fps=100", "frames=2"});
  Start("--threads 1");
  const client::Client client = Connect();
  const std::string id = Must(client.Create(scene, Submitted())).id();
  for (int round = 0; round < 2; ++round) {
    AwaitWork(server->id(), 0.2);
    Must(client.Pause(id));
    Must(client.Run(id));
  }
  EXPECT_EQ(HashesOf(client, id), FrameHashes(scene));
}

TEST_F(Runaway, ThatCrashesAThreadOfThePoolIsNotRunAgain) {
  Start("--threads 2 --state-dir state");
  const std::string id = Submit(Connect());
  // The signal may find the thread between two pieces of work.
  for (int round = 0; round < 20 && Must(Connect().Get(id)).state() != v1::Session::FAILED;
       ++round) {
    AwaitWork(server->id(), 0.5);
    // The pool's thread is the newer of the two busiest, because the session's thread started it.
    const std::string thread = Expect(absl::StrCat(
        "sort -k14,14nr /proc/", server->id(),
        "/task/*/stat | awk 'NR <= 2 && $1 > later { later = $1 } END { print later }'"));
    tgkill(server->id(), std::stoi(thread), SIGSEGV);
    server->Wait();
    StartAgain();
  }
  EXPECT_THAT(Must(Connect().Get(id)).error(),
              HasSubstr("the server crashed while it made this frame"));
}

class RunawayOnRanks : public WithMpi<>, protected SharedServer {};

TEST_F(RunawayOnRanks, EndsOnEveryRank) {
  Start("--threads 1",
        "exec " + Launcher(2) + R"(sh -c 'echo $$ >rank$OMPI_COMM_WORLD_RANK; exec "$@"' - )");
  const pid_t second = std::stoi(Contents(folder / "rank1"));
  const client::Client client = Connect();
  const std::string id = Must(client.Create(SceneFrom(RunawayScene("kernel")), Submitted())).id();
  AwaitWork(second, 2);
  const double before = CpuSecondsOf(second);
  EXPECT_OK(client.Delete(id));
  EXPECT_LT(CpuSecondsOf(second) - before, kMaxCpuSeconds);
  EXPECT_EQ(HashesOf(client, Must(client.Create(Puddle(3), Submitted())).id()),
            FrameHashes(Puddle(3)));
}

TEST_F(Runaway, SurfaceIsGivenUpAtASignal) {
  Start("--threads 2");
  folder.Write("cube.yaml",
               "{spacing: 0.02, objects: [{name: w, fluid: {}, shape: {box: {min: [0, 0, 0], max: "
               "[1, 1, 1]}}}]}");
  Process job(folder,
              "exec spindrift run cube.yaml --checkpoint saved --surface s.#.ply "
              "--surface-voxel-size 0.0025 --surface-smoothing 4 --server " +
                  address);
  AwaitWork(server->id(), 1.5);
  EXPECT_LT(CpuSecondsUsedBy(server->id(), [&] { job.SignalGroup(SIGINT); }), kMaxCpuSeconds);
  EXPECT_THAT(job.Wait().output, HasSubstr("its checkpoint is saved"));
}

class FrozenServer : public testing::Test, protected SharedServer {
 protected:
  FrozenServer() {
    Eventually("a frame is written", [&] { return fs::exists(folder / "out/3.ply"); });
    kill(ChildOf(job), SIGSTOP);
  }

  Process job{folder, "exec spindrift run puddle.yaml --set frames=1000000 --out out/#.ply"};
};

TEST_F(FrozenServer, MakesItsClientSayTryAgain) {
  const Outcome outcome = job.Wait();
  EXPECT_EQ(outcome.code, 75);
  EXPECT_THAT(outcome.output, HasSubstr("it has stopped answering"));
  EXPECT_TRUE(fs::is_empty(folder / "tmp"));
}

TEST_F(FrozenServer, DoesNotKeepItsClientFromStopping) {
  job.Signal(SIGTERM);
  EXPECT_EQ(job.Wait().code, 143);
  EXPECT_TRUE(fs::is_empty(folder / "tmp"));
}

// A pipe that nobody reads is the slowest of writers.
TEST(SlowWriter, HoldsTheSimulationBackAndStillLeavesACheckpoint) {
  SharedServer shared;
  fs::create_directory(shared.folder / "out");
  ASSERT_EQ(mkfifo((shared.folder / "out/5.ply").c_str(), 0600), 0);
  const std::string run =
      "spindrift run puddle.yaml --checkpoint saved --checkpoint-every 1000 --out out/#.ply ";
  Process job(shared.folder, "exec " + run + "--set frames=2000");
  const pid_t own_server = ChildOf(job);
  Eventually("frame 4 is written", [&] { return fs::exists(shared.folder / "out/4.ply"); });
  AwaitIdle(own_server);
  EXPECT_EQ(shared.Expect("find tmp -name '*.frame' | wc -l"), "4");
  job.SignalGroup(SIGTERM);
  const Outcome outcome = job.Wait();
  EXPECT_EQ(outcome.code, 143);
  EXPECT_THAT(outcome.output,
              HasSubstr("frame 5 is taking too long to write; its checkpoint is saved"));
  fs::remove(shared.folder / "out/5.ply");
  shared.Expect(run, 0, "resuming from frame 5");
  shared.Expect("spindrift run puddle.yaml --out whole/#.ply");
  EXPECT_TRUE(AreSame(FilesIn(shared.folder / "out"), FilesIn(shared.folder / "whole")));
}

TEST(SlowReader, OfAMeshDoesNotKeepARunFromStopping) {
  const SharedServer shared;
  ASSERT_EQ(mkfifo((shared.folder / "slow.obj").c_str(), 0600), 0);
  Process job(shared.folder,
              "exec spindrift run puddle.yaml --set colliders.ring.shape.mesh.file=slow.obj");
  // This returns once the command has opened the pipe.
  const std::ofstream writer(shared.folder / "slow.obj");
  job.Signal(SIGTERM);
  EXPECT_EQ(job.Wait().code, 143);
}

}  // namespace
}  // namespace spindrift::test
