// One server over several MPI ranks.
#include "tests/harness/ranks.h"

#include <csignal>
#include <numeric>

#include <absl/strings/str_cat.h>

#include "tests/harness/shared_server.h"

namespace spindrift::test {
namespace {

using testing::HasSubstr;
using v1::Session;

class Ranks : public WithMpi<>, public SharedServer {
 protected:
  // Each rank leaves its process id in the folder.
  void StartRanks(int ranks, const std::string& flags = "") {
    Start(flags, "exec " + Launcher(ranks) +
                     R"(sh -c 'echo $$ >rank$OMPI_COMM_WORLD_RANK; exec "$@"' - )");
  }
  pid_t IdOfRank(int rank) const {
    return std::stoi(Contents(folder / absl::StrCat("rank", rank)));
  }
};

v1::SessionOptions On(int ranks, int partitions = 0) {
  v1::SessionOptions options = Submitted();
  options.set_ranks(ranks);
  options.set_partitions(partitions);
  return options;
}

TEST_F(Ranks, ShareSessionsThatRunAtOnceAndShowEachRanksTime) {
  StartRanks(3);
  const client::Client client = Connect();
  EXPECT_EQ(client.info().ranks(), 3);
  const client::SceneFile scene = Puddle(8, {"spacing=0.02", "solver.fluid=dfsph"});
  std::vector<std::string> ids;
  for (const int ranks : {0, 1, 2, 3}) ids.push_back(Must(client.Create(scene, On(ranks))).id());
  const std::vector<uint64_t> alone = FrameHashes(scene);
  for (const std::string& id : ids) EXPECT_EQ(HashesOf(client, id), alone);

  const Session session = Must(client.Get(ids[0]));
  ASSERT_EQ(session.ranks_size(), 3);
  for (const v1::RankLoad& rank : session.ranks()) {
    EXPECT_NEAR(rank.particles(), session.particles() / 3.0, session.particles() / 20.0);
    EXPECT_GT(rank.sent_bytes(), 0);
  }
  for (const char* activity : {"compute", "exchange", "wait"})
    EXPECT_GT(Metric(absl::StrCat("rank_seconds_total{activity=\"", activity, "\",rank=\"2\"}")),
              0);
  EXPECT_GE(Metric("partition_imbalance"), 1);
  Expect("spindrift submit puddle.yaml --ranks 4", 2, "the server has 3 ranks, not 4");
  Expect("spindrift submit puddle.yaml --ranks 3 --partitions 2", 2, "partitions must be from 3");
  kill(IdOfRank(0), SIGTERM);
  EXPECT_EQ(server->Wait().code, 0);
}

TEST_F(Ranks, CopeWithEmptyPartitionsAndWithParticlesThatCrossSeveralInAStep) {
  // The drop has 8 cells for 40 partitions, so the next cell is several partitions away.
  const client::SceneFile scene = SceneFrom(R"(
    {frames: 8, spacing: 0.02,
     objects: [{name: drop, fluid: {}, velocity: [3, 2, -4], shape: {box: {min: [0, 0, 0], max: [0.06, 0.06, 0.06]}}}],
     emitters: [{name: jet, into: drop, start: 0.1, speed: 2, nozzle: {center: [-1, 0, 1], direction: [1, 0, 0], radius: 0.03}}]})");
  StartRanks(4);
  const client::Client client = Connect();
  for (const bool is_fixed : {false, true}) {
    v1::SessionOptions options = On(4, 40);
    options.set_fixed_cuts(is_fixed);
    int64_t empty = 0;
    std::vector<uint64_t> hashes;
    ReadFrames(client, Must(client.Create(scene, options)).id(), [&](const Particles& frame) {
      const auto& counts = frame.header.partition_particles();
      EXPECT_EQ(counts.size(), 40);
      EXPECT_EQ(std::reduce(counts.begin(), counts.end()), frame.header.particles());
      empty += std::ranges::count(counts, 0);
      hashes.push_back(frame.header.hash());
    });
    EXPECT_GT(empty, 40);
    EXPECT_EQ(hashes, FrameHashes(scene));
  }
}

TEST_F(Ranks, TakeLiveEditsGoBackForThemAndServePreviews) {
  StartRanks(3, "--park-after 200ms");
  const client::Client client = Connect();
  v1::SessionOptions options = Interactive();
  options.set_checkpoint_every_frames(2);
  const std::string id = Must(client.Create(Puddle(10, {"spacing=0.025"}), options)).id();
  Must(client.Step(id, 6));
  Eventually("it is parked", [&] {
    const Session session = Must(client.Get(id));
    return session.latest_frame() == 7 && session.parked();
  });
  const client::SceneFile edited =
      Puddle(10, {"spacing=0.025", "edits=[{frame: 5, set: gravity, to: [3, -5, 0]}]"});
  v1::EditSessionRequest edit;
  edit.set_session(id);
  *edit.mutable_add() = edited.scene().edits();
  Must(client.Edit(edit));
  Must(client.Run(id));
  AwaitState(client, id, Session::FINISHED);
  EXPECT_EQ(HashesOf(client, id), FrameHashes(edited));

  v1::StreamPreviewRequest request;
  request.set_session(id);
  const wire::Preview preview = Must(client.Previews(request)->Next()).value();
  EXPECT_EQ(std::ssize(preview.positions), 3 * Must(client.Get(id)).particles());
}

TEST_F(Ranks, ReportAFaultOnOneOfThemAndGoOnServing) {
  Start(
      "--devices cpu,strict",
      "exec " + Launcher(3) +
          R"(sh -c '[ $OMPI_COMM_WORLD_RANK != 2 ] || export SPINDRIFT_STRICT_BREAKS=strict@900; exec "$@"' - )");
  Expect("spindrift run puddle.yaml --server $SPINDRIFT_SERVER --devices strict --capture ''", 1,
         "on rank 2, strict has broken");
  const client::Client client = Connect();
  v1::SessionOptions options = Submitted();
  options.add_devices("strict");
  EXPECT_EQ(HashesOf(client, Must(client.Create(Puddle(2), options)).id()), FrameHashes(Puddle(2)));
  EXPECT_THAT(Log(), HasSubstr("cpu stands in for strict"));
  // An error in the scene has the same message as on one rank.
  const std::string run =
      "spindrift run puddle.yaml --capture '' --progress none --set "
      R"('fields=[{expression: "[time > 0.1 && id == 124 ? 1e12 : 0, 0, 0]"}]')";
  EXPECT_EQ(Expect(run + " --server $SPINDRIFT_SERVER", 1), Expect(run, 1));
}

TEST_F(Ranks, EndWhenOneIsKilledAndTheJobResumesOnAnotherCount) {
  const std::string run = "spindrift run puddle.yaml --set frames=60 --set spacing=0.025 ";
  Expect(run + "--out unbroken/#.ply");
  StartRanks(3);
  const std::string resumable = run + "--out out/#.ply --checkpoint saved --checkpoint-every 2 ";
  Process job(folder, Command(resumable + "--server $SPINDRIFT_SERVER --patience 1"));
  Eventually("it is under way", [&] { return fs::exists(folder / "out/5.ply"); });
  kill(IdOfRank(1), SIGKILL);
  EXPECT_NE(server->Wait().code, 0);
  EXPECT_EQ(job.Wait().code, 75);
  ASSERT_LT(FilesIn(folder / "out").size(), 60);
  Expect(resumable + "--ranks 2", 0, "resuming from frame");
  EXPECT_TRUE(AreSame(FilesIn(folder / "out"), FilesIn(folder / "unbroken")));
}

TEST_F(Ranks, EndWhenOneFreezesAndTheirSessionsGoOnAfterARestartWithFewer) {
  const std::string flags = "--state-dir state --save-every 1ms ";
  StartRanks(4, flags + "--rank-timeout 2s");
  const client::SceneFile scene = Puddle(60, {"spacing=0.025"});
  const std::string id = Must(Connect().Create(scene, Submitted())).id();
  Eventually("it is under way", [&] { return Must(Connect().Get(id)).latest_frame() > 3; });
  kill(IdOfRank(3), SIGSTOP);
  EXPECT_NE(server->Wait().code, 0);
  EXPECT_THAT(Log(), HasSubstr("rank 3 has been silent for 2s"));
  StartRanks(2, flags);
  EXPECT_EQ(HashesOf(Connect(), id), FrameHashes(scene));
  EXPECT_EQ(Must(Connect().Get(id)).ranks_size(), 2);
}

TEST_F(Ranks, OfAPrivateServerSaveACheckpointWhenTheWholeJobIsSignalled) {
  Process job(folder,
              "exec spindrift run puddle.yaml --set frames=100000 --ranks 2 --out out/#.ply "
              "--checkpoint saved --checkpoint-every 100000");
  Eventually("it is under way", [&] { return fs::exists(folder / "out/3.ply"); });
  job.SignalGroup(SIGTERM);
  const Outcome outcome = job.Wait();
  EXPECT_EQ(outcome.code, 128 + SIGTERM);
  EXPECT_THAT(outcome.output, HasSubstr("its checkpoint is saved"));
}

TEST_F(Ranks, AreMeasuredByScale) {
  Expect("spindrift scale puddle.yaml --over ranks --counts 1,2 --set frames=3", 0,
         "The hashes of all 3 frames agree");
}

TEST(ServerWithoutMpi, SaysSoUnderALauncher) {
  const Scratch folder;
  const Outcome outcome =
      Shell(folder,
            "mkdir bin && cp \"$(command -v spindrift-server)\" bin && "
            "OMPI_COMM_WORLD_SIZE=2 bin/spindrift-server --listen 127.0.0.1:0 --http ''");
  EXPECT_EQ(outcome.code, 2);
  EXPECT_THAT(outcome.output, HasSubstr("this build has no MPI"));
}

}  // namespace
}  // namespace spindrift::test
