// The limits on the memory, disk and time that a scene may take from a server.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "tests/harness/shared_server.h"

namespace spindrift::test {
namespace {

using testing::HasSubstr;

class Limits : public testing::Test, protected SharedServer {
 protected:
  int64_t PeakBytes() const {
    const std::string status = Contents(absl::StrCat("/proc/", server->id(), "/status"));
    return std::stoll(status.substr(status.find("VmHWM:") + 6)) << 10;
  }
};

TEST_F(Limits, CompilingCountsAgainstTheMemory) {
  Start("--memory 256MiB");
  const int64_t at_start = PeakBytes();
  folder.Write("rock.yaml", RunawayScene("rock"));
  const std::string check = "spindrift check --server " + address + " ";
  const std::string rock = "rock.yaml --set colliders.rock.shape.displaced.detail=";
  Expect(check + rock + "1024", 2,
         "rock.yaml:6:5: colliders.rock is too large: compiling takes more memory than the server "
         "has, 256 MiB");
  Expect(check + rock + "500", 2, "compiling takes more memory");
  Expect(check +
             "puddle.yaml --set 'objects=[{name: c, shape: {sheet: {u: [70, 0, 0], v: [0, 0, "
             "70]}}, cloth: {}}]'",
         2, "objects.c is too large");
  Expect(check + rock + "64");

  const client::Client client = Connect();
  const v1::Shape shape = SceneFrom(RunawayScene("rock")).scene().colliders(0).shape();
  const std::string id = Must(client.Create(Puddle(3), Interactive())).id();
  AwaitState(client, id, v1::Session::PAUSED);
  v1::EditSessionRequest edit;
  edit.set_session(id);
  edit.add_add()->set_replace("ring");
  *edit.mutable_add(0)->mutable_shape() = shape;
  EXPECT_THAT(client.Edit(edit).status().message(), HasSubstr("compiling takes more memory"));
  v1::QueryRequest query;
  query.set_session(id);
  *query.add_overlaps()->mutable_shape() = shape;
  EXPECT_THAT(client.Query(query).status().message(), HasSubstr("compiling takes more memory"));
  if (std::getenv("SPINDRIFT_TESTED_BIN") == nullptr) {
    EXPECT_LT(PeakBytes() - at_start, 256 << 20);
  }
  Must(client.Run(id));
  EXPECT_EQ(HashesOf(client, id), FrameHashes(Puddle(3)));
}

TEST_F(Limits, ALargeCompileIsToldToTryAgainBesideSessionsThatHoldTheMemory) {
  Start("--memory 300MiB");
  const client::Client client = Connect();
  const client::SceneFile rock =
      SceneFrom(RunawayScene("rock"), {"colliders.rock.shape.displaced.detail=200"});
  const std::string large =
      Must(client.Create(Puddle(1'000'000, {"spacing=0.0024", "solver.fluid=dfsph"}), Submitted()))
          .id();
  AwaitState(client, large, v1::Session::RUNNING);
  EXPECT_EQ(client.Check(rock).status().code(), absl::StatusCode::kResourceExhausted);
  EXPECT_OK(client.Check(Puddle(2)).status());
  EXPECT_OK(client.Delete(large));
  EXPECT_OK(client.Check(rock).status());
}

TEST_F(Limits, CrowdedParticlesCountAgainstTheMemory) {
  Start("--memory 256MiB");
  const int64_t at_start = PeakBytes();
  folder.Write("crowd.yaml", RunawayScene("crowding"));
  Expect(
      "spindrift run crowd.yaml --set 'objects=[{name: water, grains: {}}]' "
      "--set emitters.0.bursts.0.count=5000 --server " +
          address,
      1, "the lists of neighbours and contacts do not fit");
  if (std::getenv("SPINDRIFT_TESTED_BIN") == nullptr) {
    EXPECT_LT(PeakBytes() - at_start, 256 << 20);
  }
  Expect("spindrift check puddle.yaml --server " + address +
             " --set 'objects=[{name: r, rigid: {}, shape: {sphere: {radius: 0.1}}, copies: "
             "{count: [30, 30, 30], step: [1, 1, 1]}}]'",
         2, "use fewer triangles or bodies");
}

TEST_F(Limits, ManySessionsTogetherLeaveTheReserve) {
  const std::string small_disk = OnSmallDisk("30m");
  if (small_disk.empty()) GTEST_SKIP() << "cannot mount a small file system here";
  Start("--state-dir state", small_disk);
  const client::Client client = Connect();
  const client::SceneFile dust = SceneFrom(
      "{frames: 1000, spacing: 0.04, objects: [{name: d, particles: {}, shape: {box: {min: [0, 0, "
      "0], max: [1, 1, 1]}}}]}");
  v1::SessionOptions options = Submitted();
  options.set_checkpoint_every_frames(1);
  std::vector<std::string> ids;
  for (int i = 0; i < 20; ++i) {
    const absl::StatusOr<v1::Session> session = client.Create(dust, options);
    if (absl::IsResourceExhausted(session.status())) break;
    ids.push_back(Must(session).id());
    Must(client.Pause(ids.back()));
  }
  ASSERT_FALSE(ids.empty());
  for (const std::string& id : ids) Must(client.Run(id));
  for (const std::string& id : ids)
    EXPECT_EQ(AwaitState(client, id, v1::Session::QUEUED).waiting_for(), "disk space");
  server->SignalGroup(SIGTERM);
  EXPECT_THAT(server->Wait().output, testing::Not(HasSubstr("No space left")));
}

TEST_F(Limits, AReserveOfTheDiskStaysFreeByDefault) {
  const std::string small_disk = OnSmallDisk("4m");
  if (small_disk.empty()) GTEST_SKIP() << "cannot mount a small file system here";
  Start("--state-dir state", small_disk);
  const client::Client client = Connect();
  const std::string first = Must(client.Create(Puddle(20, {"spacing=0.02"}), Submitted())).id();
  AwaitState(client, first, v1::Session::FINISHED);
  const std::string id = Must(client.Create(Puddle(10'000, {"spacing=0.02"}), Submitted())).id();
  const v1::Session waiting = AwaitState(client, id, v1::Session::QUEUED);
  EXPECT_EQ(waiting.waiting_for(), "disk space");
  EXPECT_GE(Metric("disk_free_bytes"), (4 << 20) / 10);
  Expect("spindrift submit puddle.yaml", 75, "the server's disk is nearly full");
  EXPECT_OK(client.Delete(first));
  Eventually("it goes on",
             [&] { return Must(client.Get(id)).latest_frame() > waiting.latest_frame() + 5; });
}

TEST_F(Limits, APreviewWithEditsOutlastsTheDefaultLease) {
  Start("");
  const client::Client client = Connect();
  v1::EditSessionRequest edit;
  edit.set_session(Must(client.Create(Puddle(3), Interactive())).id());
  const auto hours_left = [&] {
    const v1::Session session = Must(client.List()).sessions(0);
    return (session.expires() - session.created()) / 3600;
  };
  EXPECT_NEAR(hours_left(), 4, 0.1);
  edit.add_add()->set_set("objects.water.fluid.viscosity");
  edit.mutable_add(0)->add_to(2);
  Must(client.Edit(edit));
  EXPECT_NEAR(hours_left(), 30 * 24, 0.1);
}

TEST_F(Limits, TheReserveCanBeSet) {
  Start("--disk-reserve 1000TB");
  Expect("spindrift submit puddle.yaml", 75, "the server's disk is nearly full");
}

TEST_F(Limits, CopiesAreJudgedOneByOne) {
  const auto cubes = [](const char* step) {
    return absl::StrCat(
        "{frames: 1, spacing: 0.01, objects: [{name: w, fluid: {}, shape: {box: {min: [0, 0, 0], "
        "max: [0.1, 0.1, 0.1]}}, copies: {count: [1, 2, 2], step: ",
        step, "}}]}");
  };
  EXPECT_EQ(Must(SharedClient().Check(SceneFrom(cubes("[0, 600, 600]")))).particles(), 4000);
  const std::string rods = "objects.w.shape={capsule: {radius: 0.011, height: 3, axis: [1, 1, 1]}}";
  const int64_t one = Must(SharedClient().Check(SceneFrom(
                               cubes("[0, 9, 9]"), {rods, "objects.w.copies.count=[1, 1, 1]"})))
                          .particles();
  EXPECT_EQ(Must(SharedClient().Check(
                     SceneFrom(cubes("[0, 9, 9]"), {rods, "objects.w.copies.count=[1, 20, 20]"})))
                .particles(),
            400 * one);
  // Where they overlap, the earlier copy keeps its place.
  EXPECT_EQ(Must(SharedClient().Check(SceneFrom(cubes("[0, 0.05, 0.05]")))).particles(), 2250);
  EXPECT_THAT(
      SharedClient().Check(SceneFrom(cubes("[0, 600, 600]"), {"spacing=0.5"})).status().message(),
      HasSubstr("too small to hold a particle; lower spacing to 0.05"));
}

// This measures processor time, which does not depend on how busy the machine is. Eight times the
// objects take about eight times as long, and would take 64 times as long in a quadratic algorithm.
TEST_F(Limits, TimeGrowsInProportionToTheObjects) {
  Start("--threads 1");
  const client::Client client = Connect();
  for (const std::string kind : {"fluid", "rigid", "copies"}) {
    const auto seconds_for = [&](int count) {
      std::string objects;
      std::string joints;
      std::string edits;
      for (int i = 0; i < (kind == "copies" ? 1 : count); ++i) {
        absl::StrAppendFormat(
            &objects, "{name: o%d, shape: {sphere: {radius: 0.06, center: [%d, %d, 0]}}, %s},", i,
            i % 50, i / 50,
            kind == "copies"
                ? absl::StrFormat("fluid: {}, copies: {count: [50, %d, 1], step: [1, 1, 1]}",
                                  count / 50)
                : kind + ": {}");
        if (kind == "fluid")
          absl::StrAppendFormat(&edits, "{frame: 1, set: objects.o%d.fluid.viscosity, to: 2},", i);
        if (kind == "rigid" && i > 0)
          absl::StrAppendFormat(&joints, "{bodies: [o%d, o%d], fixed: {}},", i, i - 1);
      }
      const client::SceneFile scene = SceneFrom(
          absl::StrFormat("{frames: 1, spacing: 0.05, objects: [%s], joints: [%s], edits: [%s]}",
                          objects, joints, edits));
      const double before = CpuSecondsOf(server->id());
      Must(client.Check(scene));
      return CpuSecondsOf(server->id()) - before;
    };
    EXPECT_LT(seconds_for(8000), 24 * seconds_for(1000)) << kind;
  }
}

}  // namespace
}  // namespace spindrift::test
