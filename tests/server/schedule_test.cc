// Who gets memory, devices, time and disk, and for how long.
#include <csignal>
#include <thread>

#include <absl/strings/str_cat.h>

#include "server/schedule/time_slicer.h"
#include "tests/harness/shared_server.h"

namespace spindrift::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using v1::Session;

constexpr int kEndless = 1'000'000;
// A puddle is estimated at a little over 16 MiB.
constexpr const char* kRoomForOne = "--memory 20MiB ";

class Scheduling : public testing::Test, protected SharedServer {};

TEST_F(Scheduling, ThirtyTwoClientsAtOnceGetTheBitsThatEachGetsAlone) {
  Start("");
  std::vector<client::SceneFile> scenes;
  std::vector<std::vector<uint64_t>> hashes(32);
  std::vector<std::thread> clients;
  scenes.reserve(hashes.size());
  clients.reserve(hashes.size());
  for (size_t i = 0; i < hashes.size(); ++i)
    scenes.push_back(Puddle(
        12, {absl::StrCat("objects.0.velocity=[", 0.02 * static_cast<double>(i), ", 0, 0]")}));
  for (size_t i = 0; i < hashes.size(); ++i) {
    clients.emplace_back([&, i] {
      const client::Client client = Connect();
      v1::SessionOptions options = i % 4 == 0 ? Interactive() : v1::SessionOptions();
      options.set_partitions(1 + static_cast<int>(i % 3));
      const client::SessionOwner session(client, Must(client.Create(scenes[i], options)).id());
      Must(client.Run(session.id()));
      hashes[i] = HashesOf(client, session.id());
    });
  }
  for (std::thread& thread : clients) thread.join();
  for (size_t i = 0; i < hashes.size(); ++i) EXPECT_EQ(hashes[i], FrameHashes(scenes[i])) << i;
}

TEST_F(Scheduling, QueuesWhatIsSubmittedAndRefusesTheRestUntilThereIsMemory) {
  Start(kRoomForOne);
  const client::Client client = Connect();
  const std::string first = Must(client.Create(Puddle(kEndless), Submitted())).id();
  const Session second = Must(client.Create(Puddle(9), Submitted()));
  EXPECT_EQ(second.state(), Session::QUEUED);
  EXPECT_EQ(second.waiting_for(), "memory");
  EXPECT_EQ(Metric("sessions_in_state{state=\"queued\"}"), 1);
  Expect("spindrift run puddle.yaml --server " + address, 75, "the server is full");
  Expect("spindrift submit puddle.yaml --set spacing=0.004", 2, "raise it to");
  // A paused session gives up its memory to one that waits.
  Must(client.Pause(first));
  EXPECT_EQ(HashesOf(client, second.id()), FrameHashes(Puddle(9)));
  EXPECT_TRUE(Must(client.Get(first)).parked());
}

TEST_F(Scheduling, LetsAnInteractiveSessionOutOfTheQueueFirst) {
  Start(kRoomForOne);
  const client::Client client = Connect();
  const std::string first = Must(client.Create(Puddle(kEndless), Submitted())).id();
  const std::string batch = Must(client.Create(Puddle(kEndless), Submitted())).id();
  v1::SessionOptions options = Submitted();
  options.set_interactive(true);
  const std::string preview = Must(client.Create(Puddle(kEndless), options)).id();
  EXPECT_OK(client.Delete(first));
  AwaitState(client, preview, Session::RUNNING);
  EXPECT_EQ(Must(client.Get(batch)).state(), Session::QUEUED);
}

TEST_F(Scheduling, ASessionThatOutgrowsWhatIsFreeWaitsAndThenGoesOn) {
  const client::SceneFile sparks = SceneFrom(
      "{frames: 13, spacing: 0.01, objects: [{name: a, particles: {}}], emitters: [{into: a, "
      "point: {}, rate: 100000}]}");
  Start("--memory 36MiB");
  const client::Client client = Connect();
  const std::string other = Must(client.Create(Puddle(kEndless), Submitted())).id();
  const std::string id = Must(client.Create(sparks, Submitted())).id();
  EXPECT_GT(AwaitState(client, id, Session::QUEUED).latest_frame(), 0);
  EXPECT_OK(client.Delete(other));
  EXPECT_EQ(HashesOf(client, id), FrameHashes(sparks));
}

TEST_F(Scheduling, BatchWorkGoesOnBesideAPreviewThatNeverRests) {
  Start("--threads 1");
  const client::Client client = Connect();
  Must(client.Run(Must(client.Create(Puddle(kEndless), Interactive())).id()));
  EXPECT_EQ(HashesOf(client, Must(client.Create(Puddle(30), Submitted())).id()),
            FrameHashes(Puddle(30)));
}

TEST(TimeSlices, GoToInteractiveSessionsAtOnceAndOtherwiseRoundTheOwners) {
  using Task = server::TimeSlicer::Task;
  server::TimeSlicer slicer(1);
  Task held(slicer, "many", false);
  held.Await();
  {
    Task preview(slicer, "artist", true);
    preview.Await();
    EXPECT_FALSE(held.HasTimeLeft(0)) << "the batch session must give way at its next kernel";
  }
  absl::Mutex mutex;
  std::vector<std::string> order;
  std::vector<std::thread> threads;
  for (const char* owner : {"many", "many", "few"}) {
    const size_t waiting = slicer.waiting();
    threads.emplace_back([&, owner] {
      Task task(slicer, owner, false);
      task.Await();
      const absl::MutexLock lock(&mutex);
      order.emplace_back(owner);
    });
    Eventually("it waits", [&] { return slicer.waiting() > waiting; });
  }
  held.Detach();
  for (std::thread& thread : threads) thread.join();
  EXPECT_THAT(order, ElementsAre("few", "many", "many"));
}

TEST_F(Scheduling, SpreadsSessionsOverTheDevicesAndMovesOneToADeviceThatFallsIdle) {
  Start("--devices strict:0,strict:1");
  const client::Client client = Connect();
  const auto device_of = [&](const std::string& id) {
    return Must(client.Get(id)).options().devices(0);
  };
  std::vector<std::string> ids;
  for (int i = 0; i < 3; ++i) {
    ids.push_back(Must(client.Create(Puddle(kEndless), Submitted())).id());
    Eventually("a frame", [&] { return Must(client.Get(ids.back())).latest_frame() > 1; });
  }
  EXPECT_NE(device_of(ids[0]), device_of(ids[1]));
  const size_t lone = device_of(ids[2]) == device_of(ids[0]) ? 1 : 0;
  EXPECT_OK(client.Delete(ids[lone]));
  Eventually("a move", [&] { return device_of(ids[1 - lone]) != device_of(ids[2]); });
  EXPECT_GE(Metric("session_events_total{event=\"moved\"}"), 1);
  for (const std::string& id : {ids[1 - lone], ids[2]}) {
    v1::StreamFramesRequest request;
    request.set_session(id);
    request.set_first_frame(Must(client.Get(id)).latest_frame() + 2);
    EXPECT_EQ(Must(client.Frames(request)->Next())->header.hash(),
              FrameHashes(Puddle(request.first_frame())).back());
  }
}

TEST_F(Scheduling, KeepsWithinEachDevicesMemory) {
  Start("--devices strict:0,strict:1 --device-memory 20MiB");
  const client::Client client = Connect();
  for (int i = 0; i < 2; ++i) Must(client.Create(Puddle(kEndless), Submitted()));
  EXPECT_EQ(Must(client.Create(Puddle(2), Submitted())).waiting_for(), "memory on a device");
  // A session that is larger than a device waits to have a device to itself, and then spills.
  EXPECT_EQ(Must(client.Create(Puddle(2, {"spacing=0.012"}), Submitted())).state(),
            Session::QUEUED);
}

TEST_F(Scheduling, TakesABrokenDeviceOutOfServiceAndFinishesItsSessionOnAnother) {
  Start("--devices strict:0,strict:1", "SPINDRIFT_STRICT_BREAKS=strict:0@2000 exec ");
  const client::Client client = Connect();
  const std::string id = Must(client.Create(Puddle(20), Submitted())).id();
  EXPECT_EQ(HashesOf(client, id), FrameHashes(Puddle(20)));
  EXPECT_THAT(Must(client.Get(id)).options().devices(), ElementsAre("strict:1"));
  EXPECT_EQ(Metric("device_up{device=\"strict:0\"}"), 0);
  EXPECT_THAT(Connect().info().device_faults(),
              ElementsAre(HasSubstr("strict:0 is out of service")));
}

TEST_F(Scheduling, ParksAnIdleSessionWhichThenAnswersAndGoesOnAsBefore) {
  Start("--park-after 50ms");
  const client::Client client = Connect();
  const std::string id = Must(client.Create(Puddle(12), Interactive())).id();
  Must(client.Step(id, 5));
  Eventually("it is parked", [&] {
    const Session session = Must(client.Get(id));
    return session.latest_frame() == 6 && session.parked();
  });
  EXPECT_EQ(Metric("memory_reserved_bytes"), 0);
  v1::QueryRequest query;
  query.set_session(id);
  EXPECT_EQ(Must(client.Query(query)).frame(), 6);
  int parts = 0;
  EXPECT_OK(
      client.Checkpoint(id, 6, [&](v1::CheckpointPart&) { return ++parts, absl::OkStatus(); }));
  EXPECT_EQ(parts, 2);
  EXPECT_THAT(Must(client.Trace(id)), HasSubstr("\"frame 6\""));
  const client::SceneFile edited = Puddle(12, {"edits=[{frame: 3, set: gravity, to: [1, -9, 0]}]"});
  v1::EditSessionRequest edit;
  edit.set_session(id);
  *edit.mutable_add() = edited.scene().edits();
  Must(client.Edit(edit));
  Must(client.Run(id));
  EXPECT_EQ(HashesOf(client, id), FrameHashes(edited));
}

TEST_F(Scheduling, ClearsAwayAnAbandonedPreviewAndItsAssetsButNotOneThatIsWatched) {
  Start("--lease 1s --state-dir state");
  const client::Client client = Connect();
  const std::string kept =
      Must(client.Create(Example("still-water", {"frames=1", "spacing=0.1"}), Submitted())).id();
  const std::string watched = Must(client.Create(Puddle(9), Interactive())).id();
  v1::StreamFramesRequest request;
  request.set_session(watched);
  auto stream = client.Frames(request);
  Must(stream->Next());
  Must(client.Create(Puddle(9), Interactive()));
  Eventually("one expires", [&] { return Must(client.List()).sessions_size() == 2; });
  EXPECT_OK(client.Get(watched).status());
  stream.reset();
  Eventually("its asset goes", [&] { return fs::is_empty(folder / "state/assets"); });
  EXPECT_EQ(Must(client.List()).sessions(0).id(), kept);
  EXPECT_EQ(Must(client.List()).sessions_size(), 1);
}

TEST_F(Scheduling, KeepsASubmittedSessionForTheRetentionAfterItsLastUse) {
  Start("--retention 1s");
  const client::Client client = Connect();
  const std::string running = Must(client.Create(Puddle(kEndless), Submitted())).id();
  Must(client.Create(Puddle(2), Submitted()));
  Eventually("one expires", [&] { return Must(client.List()).sessions_size() == 1; });
  EXPECT_FALSE(Must(client.Get(running)).has_expires());
}

TEST_F(Scheduling, HoldsBackWhatWouldPassTheDiskBudgetAndGoesOnOnceThereIsRoom) {
  Start("--disk 200KiB");
  const client::Client client = Connect();
  const std::string id = Must(client.Create(Puddle(60), Submitted())).id();
  const Session waiting = AwaitState(client, id, Session::QUEUED);
  EXPECT_EQ(waiting.waiting_for(), "disk space");
  Expect("spindrift submit puddle.yaml", 75, "the server's disk budget, 200 KiB, is used up");
  EXPECT_THAT(client.Upload(std::string(300'000, 'x')).status().message(),
              HasSubstr("is more than the server's disk budget"));
  uint64_t last = 0;
  ReadFrames(client, id, [&](const Particles& frame) {
    last = frame.header.hash();
    EXPECT_OK(client.Release(id, frame.header.frame()));
  });
  EXPECT_EQ(last, FrameHashes(Puddle(60)).back());
}

TEST_F(Scheduling, AClientThatStopsReadingCostsLittleMemoryAndDelaysNobody) {
  Start("--park-after 100ms");
  const client::Client client = Connect();
  // Six frames of 40 MB, and a checkpoint that is larger.
  const std::string id =
      Must(client.Create(SceneFrom("{frames: 6, spacing: 0.01, objects: [{name: a, particles: {}, "
                                   "shape: {box: {min: [0, 0, 0], max: [1, 1, 1]}}}]}"),
                         Submitted()))
          .id();
  Eventually("it is parked", [&] {
    const Session session = Must(client.Get(id));
    return session.state() == Session::FINISHED && session.parked();
  });
  const double before = Metric("resident_memory_bytes");
  Process stalled(folder, Command("exec spindrift fetch " + id + " --out out/#.ply"));
  Eventually("it streams", [&] { return Metric("streams{method=\"StreamFrames\"}") == 1; });
  stalled.Signal(SIGSTOP);
  EXPECT_OK(client.Checkpoint(id, 6, [&](const v1::CheckpointPart& part) {
    if (!part.has_header()) return absl::OkStatus();
    EXPECT_EQ(HashesOf(client, Must(client.Create(Puddle(40), Submitted())).id()),
              FrameHashes(Puddle(40)));
    EXPECT_LT(Metric("resident_memory_bytes") - before, 64 << 20);
    return absl::OkStatus();
  }));
  stalled.Signal(SIGCONT);
  EXPECT_EQ(stalled.Wait().code, 0);
  EXPECT_EQ(FilesIn(folder / "out").size(), 6);
}

// `./dev bench --only soak` runs for an hour, and also watches the memory.
TEST_F(Scheduling, MakingWatchingAndDeletingSessionsLeavesNoFileThreadOrSeriesBehind) {
  Start("--state-dir state");
  const client::SceneFile scene = Puddle(3);
  const auto churn = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      const client::Client client = Connect();
      const std::string id =
          Must(client.Create(scene, round % 2 == 0 ? Interactive() : Submitted())).id();
      v1::StreamPreviewRequest request;
      request.set_session(id);
      Must(client.Previews(request)->Next());
      Must(client.Run(id));
      HashesOf(client, id);
      EXPECT_OK(client.Delete(id));
    }
  };
  // The first call to end with each status code adds a series, and the codes are few.
  const auto series = [&] {
    const std::string text = Metrics();
    int64_t count = std::ranges::count(text, '\n');
    for (size_t at = 0; (at = text.find("\nspindrift_rpcs_total", at + 1)) != std::string::npos;)
      --count;
    return count;
  };
  churn(10);
  const auto lines = series();
  const double files = Metric("open_files");
  const double threads = Metric("threads");
  const double disk = Metric("disk_used_bytes");
  churn(100);
  EXPECT_EQ(series(), lines);
  // gRPC keeps a few descriptors and threads in reserve.
  Eventually("files close", [&] { return Metric("open_files") <= files + 4; });
  Eventually("threads end", [&] { return Metric("threads") <= threads + 8; });
  EXPECT_EQ(Metric("disk_used_bytes"), disk);
  EXPECT_EQ(Metric("memory_reserved_bytes"), 0);
  EXPECT_TRUE(fs::is_empty(folder / "state/sessions"));
  EXPECT_EQ(Stop(SIGTERM), 0);
}

}  // namespace
}  // namespace spindrift::test
