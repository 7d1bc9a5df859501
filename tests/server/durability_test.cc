// Nothing that a server with --state-dir has acknowledged is lost.
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <fstream>
#include <random>

#include <absl/strings/str_cat.h>

#include "tests/harness/shared_server.h"

namespace spindrift::test {
namespace {

using testing::AnyOf;
using testing::HasSubstr;
using v1::Session;

class Durability : public testing::Test, protected SharedServer {
 protected:
  fs::path FolderOf(const std::string& id) const { return folder.path() / "state/sessions" / id; }

  Files FilesOfARun(int frames) const {
    Expect(absl::StrCat("spindrift run puddle.yaml --out alone/#.ply --set frames=", frames));
    return FilesIn(folder / "alone");
  }

  static v1::EditSessionRequest EditsOf(const client::SceneFile& scene, const std::string& id) {
    v1::EditSessionRequest request;
    request.set_session(id);
    *request.mutable_add() = scene.scene().edits();
    return request;
  }
};

TEST_F(Durability, SessionsAssetsEditsAndFramesSurviveAStopAndAKill) {
  const client::SceneFile edited =
      Puddle(12, {"edits=[{frame: 3, move: ring, to: [-0.2, -0.2, 0]}]"});
  Start("--state-dir state");
  const client::Client client = Connect("", 60);
  for (const int signal : {SIGTERM, SIGKILL}) {
    const std::string preview = Must(client.Create(Puddle(12), Interactive())).id();
    Must(client.Step(preview, 6));
    AwaitState(client, preview, Session::PAUSED);
    const std::string job = Must(client.Create(Puddle(300), Submitted())).id();
    const std::string gone = Must(client.Create(Puddle(2), Submitted())).id();
    Eventually("some frames", [&] { return Must(client.Get(job)).latest_frame() > 5; });
    EXPECT_OK(client.Delete(gone));
    Must(client.Edit(EditsOf(edited, preview)));
    EXPECT_EQ(Stop(signal), signal == SIGTERM ? 0 : 128 + SIGKILL);
    EXPECT_EQ(fs::exists(FolderOf(job) / "newest.checkpoint"), signal == SIGTERM);
    StartAgain();
    EXPECT_EQ(AwaitState(client, preview, Session::PAUSED).latest_frame(), 7);
    EXPECT_FALSE(client.Get(gone).ok());
    Must(client.Run(preview));
    EXPECT_EQ(HashesOf(client, preview), FrameHashes(edited));
    EXPECT_EQ(HashesOf(client, job), FrameHashes(Puddle(300)));
  }
}

TEST_F(Durability, AStopLosesNoStepsAndAKillOnlyThoseSinceTheLastSave) {
  Start("--state-dir state --save-every 1ms");
  const client::Client client = Connect("", 60);
  const std::string id = Must(client.Create(Puddle(1'000'000), Submitted())).id();
  for (const int signal : {SIGTERM, SIGKILL}) {
    const int32_t start = Must(client.Get(id)).latest_frame();
    Eventually("some frames", [&] { return Must(client.Get(id)).latest_frame() > start + 50; });
    Must(client.Pause(id));
    Stop(signal);
    StartAgain();
    Must(client.Step(id));
    v1::StreamFramesRequest newest;
    newest.set_session(id);
    newest.set_first_frame(AwaitState(client, id, Session::PAUSED).latest_frame());
    const int64_t steps = Must(client.Frames(newest)->Next())->header.steps();
    EXPECT_LE(Metric("steps_total"), signal == SIGTERM ? steps : 6 * steps);
    Must(client.Run(id));
  }
}

TEST_F(Durability, TheNewestStateIsComputedAgainForWhoeverWantsItAfterAKill) {
  Start("--state-dir state");
  const client::Client client = Connect("", 60);
  v1::QueryRequest query;
  query.set_session(Must(client.Create(Puddle(7))).id());
  Must(client.Run(query.session()));
  for (const bool asks_for_checkpoint : {true, false}) {
    AwaitState(client, query.session(), Session::FINISHED);
    Stop(SIGKILL);
    StartAgain();
    uint64_t hash = 0;
    if (asks_for_checkpoint) {
      EXPECT_OK(client.Checkpoint(query.session(), 7, [&](const v1::CheckpointPart& part) {
        return hash += part.header().hash(), absl::OkStatus();
      }));
      EXPECT_EQ(hash, FrameHashes(Puddle(7)).back());
    } else {
      EXPECT_EQ(Must(client.Query(query)).frame(), 7);
    }
  }
}

TEST_F(Durability, ARepeatedCallActsOnceEvenAcrossARestart) {
  Start("--state-dir state");
  const client::Client client = Connect("", 60);
  const client::SceneFile more =
      Puddle(12, {"edits=[{frame: 1, add: water, particles: {positions: [0.3, 0.5, 0.1]}}]"});
  EXPECT_OK(client.UploadAssets(more));
  v1::CreateSessionRequest create;
  *create.mutable_scene() = Puddle(12).scene();
  *create.mutable_options() = Interactive();
  create.set_request_id("create");
  for (int round = 0; round < 2; ++round) {
    const std::string id = Must(client.Create(create)).id();
    v1::EditSessionRequest edit = EditsOf(more, id);
    edit.set_request_id("edit");
    EXPECT_EQ(Must(client.Edit(edit)).scene().edits_size(), 1);
    Must(client.Step(id, 3, "step"));
    EXPECT_EQ(AwaitState(client, id, Session::PAUSED).latest_frame(), 4);
    v1::ForkSessionRequest fork;
    fork.set_session(id);
    fork.set_request_id("fork");
    Must(client.Fork(fork));
    EXPECT_EQ(Must(client.List()).sessions_size(), 2);
    Stop(SIGKILL);
    StartAgain();
  }
}

TEST_F(Durability, ARunWaitsForItsServerAndGoesOnFromTheLastFrameThatItHas) {
  Start("--state-dir state");
  Process job(folder, "exec spindrift run puddle.yaml --set frames=400 --out out/#.ply --server " +
                          address);
  Eventually("some frames", [&] { return fs::exists(folder / "out/9.ply"); });
  const auto written = fs::last_write_time(folder / "out/5.ply");
  Stop(SIGKILL);
  job.AwaitLine("trying again for 2m");
  StartAgain();
  const Outcome outcome = job.Wait();
  EXPECT_EQ(outcome.code, 0) << outcome.output;
  EXPECT_EQ(fs::last_write_time(folder / "out/5.ply"), written);
  EXPECT_TRUE(AreSame(FilesIn(folder / "out"), FilesOfARun(400)));
  EXPECT_EQ(Must(Connect().List()).sessions_size(), 0);
}

// A call that arrives just as the server ends is cancelled, and it takes several tries to hit that
// race.
TEST_F(Durability, ARunOutlastsManyCleanRestartsOfItsServer) {
  Start("--state-dir state");
  Process job(
      folder,
      "exec spindrift run puddle.yaml --set frames=99999 --out out/#.ply --server " + address);
  for (int restart = 0; restart < 6; ++restart) {
    const auto count = [&] {
      return fs::exists(folder / "out") ? std::distance(fs::directory_iterator(folder / "out"), {})
                                        : 0;
    };
    const int64_t before = count();
    Eventually("more frames", [&] { return count() > before + 8; });
    ASSERT_EQ(Stop(SIGTERM), 0);
    StartAgain();
  }
  EXPECT_EQ(Must(Connect().List()).sessions_size(), 1);
}

TEST_F(Durability, ARunSaysTryAgainWhenItsServerComesBackWithoutIt) {
  Start("");
  Process job(
      folder,
      "exec spindrift run puddle.yaml --set frames=1000000 --patience 100 --server " + address);
  job.AwaitLine("Progress: ");
  Stop(SIGKILL);
  job.AwaitLine("trying again");
  StartAgain();
  const Outcome outcome = job.Wait();
  EXPECT_EQ(outcome.code, 75);
  EXPECT_THAT(outcome.output, HasSubstr("it came back without the session; with --state-dir"));
}

// A farm restarts a task until it succeeds. Each loop has its own folder, and gets a new one when
// it is done.
class Task {
 public:
  Task(const SharedServer& shared, std::string name, std::string command)
      : shared_(shared), name_(std::move(name)), command_(std::move(command)) {}

  int rounds() const { return round_; }
  std::string FolderOf(int round) const { return absl::StrCat(name_, round); }

  void Keep() {
    if (process_ && fs::exists(shared_.folder / "ended-" + name_)) Collect();
    if (process_) return;
    process_ = std::make_unique<Process>(
        shared_.folder, shared_.Command(absl::StrCat("D=", FolderOf(round_), "; ", command_,
                                                     "; c=$?; touch ended-", name_, "; exit $c")));
  }
  void Kill() {
    process_->SignalGroup(SIGKILL);
    Collect();
  }
  void Finish() {
    for (const int round = round_; round_ == round; Collect()) Keep();
  }

 private:
  void Collect() {
    if (!process_) return;
    const Outcome outcome = std::exchange(process_, nullptr)->Wait();
    fs::remove(shared_.folder / "ended-" + name_);
    EXPECT_THAT(outcome.code, AnyOf(0, 75, 128 + SIGKILL)) << outcome.output;
    round_ += outcome.code == 0 ? 1 : 0;
  }

  const SharedServer& shared_;
  const std::string name_, command_;
  int round_ = 0;
  std::unique_ptr<Process> process_;
};

TEST_F(Durability, AHundredKillsOfServerOrClientLoseNothing) {
  Start("--state-dir state --save-every 20ms");
  const client::Client client = Connect("", 60);
  const std::string scene = "puddle.yaml --set frames=83 ";
  Task tasks[] = {{*this, "run",
                   "spindrift run " + scene +
                       "--server $SPINDRIFT_SERVER --checkpoint $D.saved --out $D/#.ply"},
                  {*this, "job",
                   "id=$(spindrift submit " + scene +
                       "--request-id $D) && spindrift fetch $id --out $D/#.ply"}};
  const std::string preview = Must(client.Create(Puddle(40), Interactive())).id();
  Must(client.Run(preview));
  std::string edits;
  std::mt19937 random(7);
  for (int kill = 0; kill < 100; ++kill) {
    for (Task& task : tasks) task.Keep();
    const std::string edit =
        absl::StrCat("{frame: ", 1 + kill / 3, ", set: gravity, to: [", kill % 5, ", -9, 0]},");
    usleep(random() % 250'000);
    Must(client.Edit(EditsOf(Puddle(40, {"edits=[" + edit + "]"}), preview)));
    edits += edit;
    usleep(random() % 3000);
    if (const auto victim = random() % 4; victim < 2) {
      tasks[victim].Kill();
      continue;
    }
    Stop(SIGKILL);
    StartAgain();
    EXPECT_EQ(Must(client.GetTake(preview)).scene().edits().rbegin()->to(0), kill % 5);
  }
  const auto reference = FilesOfARun(83);
  for (Task& task : tasks) {
    task.Finish();
    for (int round = 0; round < task.rounds(); ++round)
      EXPECT_TRUE(AreSame(FilesIn(folder / task.FolderOf(round)), reference))
          << task.FolderOf(round);
  }
  EXPECT_EQ(HashesOf(client, preview), FrameHashes(Puddle(40, {"edits=[" + edits + "]"})));
  const v1::ListSessionsResponse all = Must(client.List());
  EXPECT_EQ(std::ranges::count(all.sessions(), v1::SessionOptions::SUBMITTED,
                               [](const Session& session) { return session.options().tenure(); }),
            tasks[1].rounds());
}

TEST_F(Durability, AnyOneFileMayBeCutShort) {
  const std::vector<uint64_t> reference = FrameHashes(Puddle(12));
  Start("--state-dir state");
  const client::Client client = Connect("", 60);
  v1::SessionOptions options;
  options.set_checkpoint_every_frames(3);
  const std::string id = Must(client.Create(Puddle(12), options)).id();
  Must(client.Step(id, 6));
  AwaitState(client, id, Session::PAUSED);
  Stop(SIGTERM);
  fs::copy(folder / "state", folder / "intact", fs::copy_options::recursive);
  std::mt19937 random(3);
  for (const char* name :
       {"session", "session.copy", "journal", "journal", "journal", "1.frame", "4.frame", "7.frame",
        "6.checkpoint", "newest.checkpoint", "trace.json"}) {
    fs::remove_all(folder / "state");
    fs::copy(folder / "intact", folder / "state", fs::copy_options::recursive);
    fs::resize_file(FolderOf(id) / name, random() % fs::file_size(FolderOf(id) / name));
    StartAgain();
    Must(client.Run(id));
    EXPECT_EQ(HashesOf(client, id), reference) << name;
    Stop(SIGKILL);
  }
}

TEST_F(Durability, AFrameThatRotsOrGoesIsComputedAgainWhenItIsRead) {
  Start("--state-dir state");
  const client::Client client = Connect("", 60);
  const std::string id = Must(client.Create(Puddle(12), Submitted())).id();
  AwaitState(client, id, Session::FINISHED);
  std::fstream(FolderOf(id) / "5.frame").seekp(900).write("rot", 3);
  EXPECT_EQ(HashesOf(client, id), FrameHashes(Puddle(12)));
  fs::remove(FolderOf(id) / "9.frame");
  EXPECT_EQ(HashesOf(client, id), FrameHashes(Puddle(12)));
  EXPECT_EQ(Metric("session_events_total{event=\"repaired\"}"), 2);
}

TEST_F(Durability, AFrameThatHasBeenSwappedForAnotherIsComputedAgain) {
  Start("--state-dir state");
  const std::string id = Expect("spindrift submit puddle.yaml");
  const std::string other = Expect("spindrift submit puddle.yaml --set 'gravity=[0, -1, 0]'");
  Expect("spindrift fetch " + other +
         " && spindrift fetch --out intact/#.ply --surface intact/#.obj " + id);
  const auto swap_in = [&](const std::string& from) {
    Expect("cd state/sessions; cp " + from + " " + id + "/5.frame");
  };
  for (const std::string& from : {id + "/6.frame", other + "/5.frame"}) {
    for (const bool restarts : {false, true}) {
      if (restarts) Stop(SIGTERM);
      swap_in(from);
      if (restarts) StartAgain();
      Expect("spindrift fetch --surface out/#.obj " + id);
      swap_in(from);
      Expect("spindrift fetch --out out/#.ply " + id);
      EXPECT_TRUE(AreSame(FilesIn(folder / "out"), FilesIn(folder / "intact")));
    }
  }
}

TEST_F(Durability, TheSurfaceOfADamagedFrameWaitsUntilItIsComputedAgain) {
  Start("--state-dir state");
  const client::Client client = Connect("", 60);
  const std::string id =
      Must(client.Create(Puddle(400, {"spacing=0.01", "fps=5000"}), Submitted())).id();
  AwaitState(client, id, Session::FINISHED);
  v1::MeshParticlesRequest request;
  request.mutable_frame()->set_session(id);
  request.mutable_frame()->set_frame(399);
  const client::ParticleMesh intact = Must(client.Mesh(request));
  ASSERT_FALSE(intact.triangles.empty());

  // Another reader finds the damage, which rewinds all the later frames too.
  fs::remove(FolderOf(id) / "2.frame");
  v1::MeshParticlesRequest early = request;
  early.mutable_frame()->set_frame(2);
  EXPECT_THAT(Connect().Mesh(early).status().ToString(), HasSubstr("frame 2 was damaged"));
  EXPECT_EQ(Must(client.Mesh(request)).triangles, intact.triangles);
}

// A pipe blocks the fetch at frame 5, after it has received the headers of all the frames.
TEST_F(Durability, AnEditDuringAFetchDoesNotMixTheSurfacesOfTwoTakes) {
  Start("--state-dir state");
  const client::Client client = Connect();
  const std::string id = Must(client.Create(Puddle(12), Interactive())).id();
  Must(client.Run(id));
  AwaitState(client, id, Session::FINISHED);
  fs::create_directory(folder / "out");
  ASSERT_EQ(mkfifo((folder / "out/5.obj").c_str(), 0600), 0);
  Process fetch(folder, Command("exec spindrift fetch --surface out/#.obj " + id));
  Eventually("frame 4 is written", [&] { return fs::exists(folder / "out/4.obj"); });

  Must(client.Edit(
      EditsOf(Puddle(12, {"edits=[{frame: 3, move: ring, to: [-0.2, -0.2, 0]}]"}), id)));
  AwaitState(client, id, Session::FINISHED);
  const Process reader(folder, "exec cat out/5.obj >/dev/null");
  const Outcome outcome = fetch.Wait();
  EXPECT_EQ(outcome.code, 1);
  EXPECT_THAT(outcome.output, HasSubstr("an edit has outdated frame"));
  EXPECT_FALSE(fs::exists(folder / "out/6.obj"));
}

TEST_F(Durability, AFramesCollidersAreNotThoseOfALaterEdit) {
  Start("--state-dir state");
  const client::Client client = Connect();
  const std::string id = Must(client.Create(Puddle(6), Interactive())).id();
  Must(client.Run(id));
  AwaitState(client, id, Session::FINISHED);
  const v1::Take take = Must(client.Edit(EditsOf(
      Puddle(6, {"edits=[{frame: 3, replace: ring, shape: {sphere: {radius: 0.05}}}]"}), id)));
  AwaitState(client, id, Session::FINISHED);
  EXPECT_OK(client.Forms(id, 3, 0).status());
  EXPECT_THAT(client.Forms(id, 4, 0).status().ToString(),
              HasSubstr("an edit has outdated frame 4"));
  EXPECT_FALSE(Must(client.Forms(id, 4, take.revision())).empty());
}

TEST_F(Durability, AReaderOfASessionThatIsRemovedHearsOfNoDamage) {
  Start("--state-dir state");
  const client::Client client = Connect();
  const std::string id =
      Must(client.Create(Puddle(400, {"spacing=0.01", "fps=5000"}), Submitted())).id();
  AwaitState(client, id, v1::Session::FINISHED);
  v1::StreamFramesRequest request;
  request.set_session(id);
  const std::unique_ptr<client::FrameStream> stream = client.Frames(request);
  absl::Status outcome = stream->Next().status();
  EXPECT_OK(client.Delete(id));
  for (int frame = 0; outcome.ok() && frame < 400; ++frame) outcome = stream->Next().status();
  EXPECT_EQ(outcome.ToString(), "NOT_FOUND: the session was deleted");
}

TEST_F(Durability, WhatCannotBeMendedIsNamedAndLeftAloneAndHarmsNoOtherSession) {
  Start("--state-dir state");
  const client::Client client = Connect("", 60);
  const std::string lost = Must(client.Create(Puddle(12))).id();
  const std::string other = Must(client.Create(Puddle(12))).id();
  Stop(SIGTERM);
  for (const char* name : {"session", "session.copy"}) fs::resize_file(FolderOf(lost) / name, 30);
  for (const auto& asset : fs::directory_iterator(folder / "state/assets"))
    fs::resize_file(asset, 30);
  const auto files = FilesIn(FolderOf(lost));
  StartAgain();
  Expect("spindrift fetch " + lost, 1,
         "its record in sessions/" + lost + " of the server's state directory cannot be read");
  Expect("spindrift resume " + lost, 1, "is cut short");
  client.Run(other).IgnoreError();
  EXPECT_THAT(AwaitState(client, other, Session::FAILED).error(),
              HasSubstr("must be uploaded again"));
  Expect("spindrift check puddle.yaml --server " + address + " && spindrift resume " + other);
  EXPECT_EQ(HashesOf(client, other), FrameHashes(Puddle(12)));
  EXPECT_EQ(Stop(SIGTERM), 0);
  EXPECT_TRUE(AreSame(FilesIn(FolderOf(lost)), files));
}

TEST_F(Durability, AFullDiskFailsASessionClearlyAndItResumesOnceThereIsRoom) {
  const std::string small_disk = OnSmallDisk("2m");
  if (small_disk.empty()) GTEST_SKIP() << "cannot mount a small file system here";
  Start("--state-dir state --disk-reserve 0", small_disk);
  const client::Client client = Connect();
  const std::string filler = absl::StrCat("/proc/", server->id(), "/cwd/state/filler");
  std::ofstream(filler) << std::string(1'800'000, 'x');
  const std::string id = Must(client.Create(Puddle(80), Submitted())).id();
  const Session failed = AwaitState(client, id, Session::FAILED);
  EXPECT_THAT(failed.error(), HasSubstr("No space left on device"));
  EXPECT_TRUE(failed.may_resume());
  Expect("spindrift fetch --capture '' --out out/#.ply " + id, 1, "No space left on device");
  EXPECT_EQ(FilesIn(folder / "out").size(), failed.latest_frame());
  std::ofstream(filler, std::ios::app) << std::string(100'000, 'x');
  Expect("spindrift submit puddle.yaml", 1, "No space left on device");
  fs::remove(filler);
  Expect("spindrift resume " + id);
  EXPECT_EQ(HashesOf(client, id), FrameHashes(Puddle(80)));
  EXPECT_EQ(Must(client.List()).sessions_size(), 1);
}

TEST_F(Durability, AWriteThatFailsIsTriedAgainAfterARestart) {
  Start("--state-dir state", "ulimit -f 4; exec ");
  const client::Client client = Connect("", 60);
  const client::SceneFile scene = Example("surge-front", {"spacing=0.025", "frames=4"});
  const std::string id = Must(client.Create(scene, Submitted())).id();
  EXPECT_THAT(AwaitState(client, id, Session::FAILED).error(), HasSubstr("File too large"));
  Stop(SIGTERM);
  Start("--state-dir state");
  EXPECT_EQ(HashesOf(client, id), FrameHashes(scene));
}

TEST_F(Durability, TwoServersDoNotShareADirectory) {
  Start("--state-dir state");
  Expect("spindrift-server --state-dir state --listen 127.0.0.1:0 --http ''", 1,
         "is in use by another process");
}

TEST_F(Durability, OpensADirectoryOfVersionOne) {
  fs::copy(kSourceRoot / "tests/fixtures/version-1/state", folder / "state",
           fs::copy_options::recursive);
  Start("--state-dir state --retention never");
  const client::Client client = Connect();
  const Session session = Must(client.List()).sessions(0);
  EXPECT_EQ(session.owner(), "ada");
  EXPECT_EQ(session.state(), Session::PAUSED);
  EXPECT_EQ(session.latest_frame(), 3);
  EXPECT_EQ(Must(client.GetTake(session.id())).scene().edits_size(), 1);
  Must(client.Step(session.id()));
  const int64_t steps = AwaitState(client, session.id(), Session::PAUSED).steps();
  EXPECT_LT(Metric("steps_total"), steps) << "it did not go on from the saved state";
  Must(client.Run(session.id()));
  EXPECT_EQ(ReadFrames(client, session.id()).ids.size(), session.particles());
}

}  // namespace
}  // namespace spindrift::test
