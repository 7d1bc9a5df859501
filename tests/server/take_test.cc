// Edits, rewinds and exports. The reference is always a batch run of the same scene.
#include <random>

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

#include "client/job/take_folder.h"
#include "server/scene/scene_text.h"
#include "tests/harness/simulate.h"

namespace spindrift::test {
namespace {

using testing::HasSubstr;

constexpr const char* kTank = R"(frames: 12
spacing: 0.04
objects:
  - {name: water, shape: {box: {min: [0, 0, 0], max: [0.32, 0.32, 0.24]}}, fluid: {}}
colliders:
  - {name: tank, shape: {box: {min: [0, 0, 0], max: [1, 1, 0.24]}}, container: true}
  - {name: ring, shape: {mesh: {file: ring.obj}}, transform: {translate: [0.6, 0.1, 0.1]}}
)";

class Takes : public testing::Test {
 protected:
  void Start(int checkpoint_every, const std::vector<std::string>& overrides = {}) {
    v1::SessionOptions options;
    options.set_interactive(true);
    options.set_checkpoint_every_frames(checkpoint_every);
    options.set_partitions(2);
    session.emplace(client, Must(client.Create(SceneFrom(kTank, overrides), options)).id());
  }

  absl::StatusOr<v1::Take> Edit(const std::string& text) const {
    v1::EditSessionRequest request;
    EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &request));
    request.set_session(session->id());
    return client.Edit(request);
  }

  v1::Session AwaitNotRunning() const {
    while (Must(client.Get(session->id())).state() == v1::Session::RUNNING) usleep(1000);
    return Must(client.Get(session->id()));
  }

  std::vector<uint64_t> Finish() const {
    client.Run(session->id()).IgnoreError();
    std::vector<uint64_t> hashes;
    ReadFrames(client, session->id(),
               [&](const Particles& frame) { hashes.push_back(frame.header.hash()); });
    return hashes;
  }

  // Exports the take, moves it, and runs it in batch.
  std::vector<uint64_t> HashesOfExport() const {
    const Scratch folder;
    EXPECT_OK(client::SaveTake(client, session->id(), folder / "take"));
    fs::rename(folder / "take", folder / "moved");
    return FrameHashes(Must(client::SceneFile::Load(folder / "moved/scene.yaml")));
  }

  const client::Client& client = SharedClient();
  std::optional<client::SessionOwner> session;
};

TEST_F(Takes, AnEditAtAnEarlierFrameChangesJustTheFramesAfterIt) {
  for (const int checkpoint_every : {0, 1, 4}) {
    Start(checkpoint_every);
    const std::vector<uint64_t> before = Finish();
    Must(Edit("add {frame: 6 set: 'gravity' to: [3, -9, 0]}"));
    EXPECT_EQ(AwaitNotRunning().state(), v1::Session::FINISHED);
    const std::vector<uint64_t> after = Finish();
    ASSERT_EQ(after.size(), 12);
    for (size_t i = 0; i < after.size(); ++i) EXPECT_EQ(after[i] == before[i], i < 6) << i;
    EXPECT_EQ(after, HashesOfExport());

    Must(Edit("remove {frame: 6 set: 'gravity'}"));
    EXPECT_EQ(Finish(), before);
  }
}

TEST_F(Takes, AStormOfEditsAtAnyMomentStillGivesWhatBatchGives) {
  const std::vector<std::string> targets = {
      "set: 'gravity' to: [1, -8, 0.$]",           "set: 'objects.water.fluid.viscosity' to: $",
      "set: 'objects.0.fluid.density' to: 100$",   "move: 'ring' to: [-0.0$, 0, 0] over: 3",
      "set: 'colliders.tank.restitution' to: 0.$", "move: '0' to: [0, 0.0$, 0]"};
  for (const unsigned seed : {1U, 2U, 3U}) {
    std::mt19937 random(seed);
    Start(static_cast<int>(seed) - 1, {"frames=30", "preroll=0.05"});
    Must(client.Run(session->id()));
    for (int n = 0; n < 40; ++n) {
      std::string edit = targets[random() % targets.size()];
      edit[edit.find('$')] = static_cast<char>('1' + random() % 9);
      if (random() % 2 == 0) edit += " frame: " + std::to_string(1 + random() % 30);
      Must(Edit("add {" + edit + "}"));
      usleep(random() % 20'000);
    }
    EXPECT_EQ(Finish(), HashesOfExport()) << seed;
  }
}

TEST_F(Takes, AddedParticlesAndReplacedCollidersAreRecorded) {
  Start(4, {"attributes=[{name: heat, initial: 7}]"});
  std::vector<uint64_t> before = Finish();
  for (const char* edit :
       {"frame: 9 add: 'water' particles {positions: [0.8, 0.5, 0.1] attributes {name: 'heat' "
        "values: 2}}",
        "frame: 7 replace: 'ring' shape {sphere {radius: 0.08}}",
        "frame: 5 replace: 'tank' transform {translate: [0, 0.05, 0]} over: 3",
        "frame: 3 replace: 'ring' transform {} shape {depth_image {thickness: 0.05 depths {size: "
        "[2, 2] "
        "values: [1, 1, 1, 1.02]} camera {position: [0.5, 0.1, 1.1] look_at: [0.5, 0.1, 0]}}}"}) {
    Must(Edit(std::string("add {") + edit + "}"));
    const std::vector<uint64_t> after = Finish();
    EXPECT_NE(after.back(), before.back()) << edit;
    EXPECT_EQ(after[2], before[2]) << edit;
    EXPECT_EQ(after, HashesOfExport()) << edit;
    before = after;
  }
}

TEST_F(Takes, AddedParticlesStartAsGivenWithNewIds) {
  const Particles last = Simulate(SceneFrom(
      kTank,
      {"gravity=[0, 0, 0]",
       "attributes=[{name: heat, initial: 7}, {name: home, type: vector, initial: position}]",
       "edits=[{frame: 6, add: water, particles: {positions: [[0.5, 0.8, 0.1], [0.9, 0.8, 0.1]], "
       "velocities: [[0.4, 0, 0], [0, 0, 0]], lifetimes: [9, 0.1], attributes: [{name: heat, "
       "values: [2, 3]}]}}]"}));
  ASSERT_EQ(last.ids.size(), 8 * 8 * 6 + 1);
  const size_t added = last.ids.size() - 1;
  EXPECT_EQ(last.ids[added], added);
  EXPECT_LT(Length(last.positions[added] - Vec3d{0.6, 0.8, 0.1}), 1e-5);
  EXPECT_LT(Length(last.VectorOf("home", added) - Vec3d{0.5, 0.8, 0.1}), 1e-5);
  EXPECT_EQ(last.floats.at("heat")[added], 2);
  EXPECT_NEAR(last.floats.at("age")[added], 0.25, 1e-5);
}

TEST_F(Takes, AShapeThatAppearsInTheWaterPutsItOut) {
  Simulate(SceneFrom(kTank, {"frames=4",
                             "edits=[{frame: 2, replace: ring, transform: {}, shape: "
                             "{sphere: {center: [0.16, 0.2, 0.12], radius: 0.07}}}]"}),
           [](const Particles& frame) {
             EXPECT_EQ(frame.ids.size(), 8 * 8 * 6);
             const auto inside = [](const Vec3d& p) {
               return Length(p - Vec3d{0.16, 0.2, 0.12}) < 0.07;
             };
             EXPECT_EQ(std::ranges::any_of(frame.positions, inside), frame.header.frame() <= 2);
             EXPECT_LT(RootMeanSquare(frame.velocities), 1.5);
           });
}

TEST_F(Takes, FreeFallFollowsAnEditOfGravity) {
  // Falls for 4 frames at 10 m/s², then is pushed sideways at 2 m/s² for 7.
  const Particles last =
      Simulate(SceneFrom(kTank, {"colliders=[]", "gravity=[0, -10, 0]",
                                 "edits=[{frame: 5, set: gravity, to: [2, 0, 0]}]"}));
  EXPECT_NEAR(Mean(last.velocities).y, -10.0 * 4 / 24, 1e-3);
  EXPECT_NEAR(Mean(last.velocities).x, 2.0 * 7 / 24, 1e-3);
}

TEST_F(Takes, AMovedContainerTravelsEvenlyAndCarriesItsWater) {
  Simulate(SceneFrom(kTank, {"edits=[{frame: 2, move: tank, to: [0, 0.2, 0], over: 8}]"}),
           [](const Particles& frame) {
             const double lift = 0.2 * std::clamp((frame.header.frame() - 2) / 8.0, 0.0, 1.0);
             ASSERT_EQ(frame.header.colliders_size(), lift > 0 ? 1 : 0);
             if (lift == 0) return;
             EXPECT_NEAR(frame.header.colliders(0).matrix(10), 0.5 + lift, 1e-12);
             EXPECT_GT(std::ranges::min(frame.positions, {}, &Vec3d::y).y, lift);
           });
}

TEST_F(Takes, AnEarlierEditCuresAFailure) {
  Start(1, {"solver.fluid=dfsph"});
  Must(Edit("add {frame: 4 set: 'objects.water.fluid.viscosity' to: 1e8}"));
  Must(client.Run(session->id()));
  EXPECT_THAT(AwaitNotRunning().error(), HasSubstr("frame 5"));
  Must(Edit("add {frame: 3 set: 'objects.water.fluid.viscosity' to: 1}"));
  EXPECT_EQ(AwaitNotRunning().state(), v1::Session::FINISHED);
  EXPECT_EQ(Finish(), HashesOfExport());
}

TEST_F(Takes, ALosslessStreamGoesBackForTheFramesThatAnEditReplaces) {
  Start(1);
  Must(client.Run(session->id()));
  v1::StreamFramesRequest request;
  request.set_session(session->id());
  request.set_follow_edits(true);
  const auto stream = client.Frames(request);
  for (int frame = 1; frame <= 12; ++frame) EXPECT_EQ(Must(stream->Next())->header.frame(), frame);
  Must(Edit("add {frame: 9 set: 'gravity' to: [0, 0, 0]}"));
  const v1::FrameHeader notice = Must(stream->Next())->header;
  EXPECT_TRUE(notice.withdrawn());
  EXPECT_EQ(notice.frame(), 10);
  for (int frame = 10; frame <= 12; ++frame) {
    const v1::FrameHeader header = Must(stream->Next())->header;
    EXPECT_EQ(header.frame(), frame);
    EXPECT_EQ(header.revision(), 1);
  }
}

TEST_F(Takes, ABadEditIsNamedAndChangesNothing) {
  Start(1);
  for (const auto& [edit, words] : std::map<std::string, std::string>{
           {"set: 'spacing' to: 1", "it takes gravity, objects.NAME.fluid.density"},
           {"set: 'objects.oil.fluid.density' to: 1", "\"oil\", which is not among the objects"},
           {"set: 'objects.water.fluid.density' to: -1", "at least"},
           {"set: 'gravity' to: 1", "three numbers"},
           {"set: 'gravity' to: [0, nan, 0]", "finite"},
           {"move: 'cup' to: [0, 0, 0]", "not among the colliders"},
           {"move: 'ring' to: [0, 0, 0] frame: 0", "the scene's first"}}) {
    const absl::Status refusal =
        Edit("add {set: 'gravity' to: [0, 0, 0]} add {" + edit + "}").status();
    EXPECT_TRUE(absl::IsInvalidArgument(refusal)) << refusal;
    EXPECT_THAT(std::string(refusal.message()), HasSubstr(words));
  }
  EXPECT_EQ(Must(client.GetTake(session->id())).revision(), 0);

  session.emplace(client, Must(client.Create(SceneFrom(kTank))).id());
  EXPECT_TRUE(absl::IsFailedPrecondition(Edit("add {set: 'gravity' to: [0, 0, 0]}").status()));
}

TEST_F(Takes, ARougherPreviewIsADraftAndItsExportSaysSo) {
  const auto label = [&](const std::string& assignment) {
    Start(0, {assignment});
    return Must(client.Get(session->id())).draft();
  };
  EXPECT_EQ(label("frames=3"), "");
  EXPECT_EQ(label("spacing=0.03"), "");
  EXPECT_THAT(label("solver.max_density_error=0.01"), HasSubstr("max_density_error"));
  EXPECT_EQ(label("spacing=0.08"), "spacing is 0.08, not 0.04");
  const Scratch folder;
  EXPECT_OK(client::SaveTake(client, session->id(), folder.path()));
  EXPECT_THAT(Contents(folder / "scene.yaml"), HasSubstr("# DRAFT: spacing is 0.08, not 0.04"));
  EXPECT_THAT(Contents(folder / "take.json"), HasSubstr("\"draft\": true"));
  EXPECT_TRUE(absl::IsInvalidArgument(client::SaveTake(client, session->id(), folder.path())));
}

// What users have stored must open in every later release, so these files never change.
TEST_F(Takes, OneOfFormatVersion1Opens) {
  const auto take =
      Must(client::SceneFile::Load(kSourceRoot / "tests/fixtures/version-1/take/scene.yaml"));
  EXPECT_EQ(take.scene().edits_size(), 3);
  EXPECT_EQ(take.scene().draft_of().spacing(), 0.02);
  EXPECT_EQ(take.scene().camera().fov(), 30);
  EXPECT_EQ(take.scene().solver().fluid(), v1::Solver::dfsph);
  const Particles last = Simulate(take);
  EXPECT_EQ(last.header.frame(), 5);
  EXPECT_EQ(last.header.colliders_size(), 1);
}

}  // namespace
}  // namespace spindrift::test
