// A stored simulation goes on with the liquid solver that it had. What users have stored must open
// in every later release, so the fixtures never change.
#include "proto/files/checkpoint_file.h"
#include "tests/harness/shared_server.h"

namespace spindrift::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kInherited = "the scene names no solver, so it goes on with dfsph";

class StoredSolver : public testing::Test, protected SharedServer {
 protected:
  void CopyFixture(const std::string& name) const {
    fs::copy(kSourceRoot / "tests/fixtures" / name, folder.path(), fs::copy_options::recursive);
  }

  // Runs `spindrift run` on a private server.
  std::string Run(const std::string& arguments, int code, const std::string& text) const {
    const Outcome outcome = Shell(folder, "spindrift run " + arguments);
    EXPECT_EQ(outcome.code, code) << arguments << "\n" << outcome.output;
    EXPECT_THAT(outcome.output, HasSubstr(text)) << arguments;
    return outcome.output;
  }

  v1::CheckpointHeader HeaderOf(const std::string& name) const {
    return Must(wire::CheckpointReader::Open({folder / name})).header();
  }
};

TEST_F(StoredSolver, IsNamedInANewCheckpointAndTake) {
  const std::string run = "puddle.yaml --checkpoint saved --set frames=";
  Run(run + "2", 0, "");
  const v1::Solver solver = HeaderOf("saved/frame.0002.ckpt").scene().solver();
  EXPECT_TRUE(solver.has_fluid());
  EXPECT_EQ(solver.fluid(), v1::Solver::flip);
  EXPECT_THAT(Run(run + "3", 0, "resuming from frame 2"), Not(HasSubstr(kInherited)));
  Run(run + "4 --set solver.fluid=dfsph", 2, "solver.fluid changed from flip to dfsph");

  Start("--state-dir state");
  Expect("spindrift export " + Expect("spindrift submit puddle.yaml") + " --out take");
  EXPECT_THAT(Contents(folder / "take/scene.yaml"), HasSubstr("fluid: flip"));
}

// The fixture has honey, a body and a field, and so every column that flip stores.
TEST_F(StoredSolver, AFlipCheckpointOfVersion2GoesOn) {
  CopyFixture("version-2-flip");
  const int64_t particles = HeaderOf("saved/frame.0003.ckpt").particles();
  Run("scene.yaml --checkpoint saved", 0, "resuming from frame 3");
  const v1::CheckpointHeader last = HeaderOf("saved/frame.0006.ckpt");
  EXPECT_EQ(last.scene().solver().fluid(), v1::Solver::flip);
  EXPECT_EQ(last.particles(), particles);
}

TEST_F(StoredSolver, IsNotInheritedFromADraft) {
  const std::string run = "puddle.yaml --checkpoint saved --set frames=2";
  Run(run + " --set solver.fluid=dfsph", 0, "");
  Run(run, 2, "solver.fluid changed from dfsph to flip");
}

// Each fixture has a scene that names no solver, and the files of a dfsph run of it up to frame 3.
class StoredSolverOf : public StoredSolver, public testing::WithParamInterface<const char*> {
 protected:
  StoredSolverOf() { CopyFixture(GetParam()); }
};
INSTANTIATE_TEST_SUITE_P(Format, StoredSolverOf,
                         testing::Values("version-1-default-solver", "version-2"));

TEST_P(StoredSolverOf, ACheckpointIsKeptByItsUnchangedScene) {
  fs::copy(folder / "saved", folder / "named");
  const Files before = FilesIn(folder / "out");
  const std::string run = "scene.yaml --checkpoint saved --out out/#.ply ";
  Run(run + "--set solver.fluid=flip", 2, "solver.fluid changed from dfsph to flip");
  Run(run + "--set solver.fluid=pbf", 2, "solver.fluid changed from dfsph to pbf");
  Run(run + "--set objects.water.fluid.viscosity=5", 2, "viscosity changed");
  EXPECT_THAT(Run(run + "--set frames=4", 0, kInherited), HasSubstr("resuming from frame 3"));
  EXPECT_THAT(Run(run, 0, kInherited), HasSubstr("resuming from frame 4"));
  EXPECT_EQ(HeaderOf("saved/frame.0006.ckpt").scene().solver().fluid(), v1::Solver::dfsph);
  EXPECT_TRUE(Contents(folder / "out/2.ply") == before.at("2.ply"));

  // Naming the solver, or its default, gives the same frames.
  folder.Write("named.yaml", Contents(folder / "scene.yaml") + "solver: {fluid: dfsph, cfl: 0.6}");
  EXPECT_THAT(Run("named.yaml --checkpoint named", 0, "from frame 3"), Not(HasSubstr(kInherited)));
  EXPECT_EQ(HeaderOf("saved/frame.0006.ckpt").hash(), HeaderOf("named/frame.0006.ckpt").hash());
}

TEST_P(StoredSolverOf, ACheckpointIsKeptForAnyClient) {
  Start("");
  const client::Client client = Connect();
  const std::string asset = Must(client.Upload(Contents(folder / "saved/frame.0003.ckpt")));
  const v1::Session session =
      Must(client.Create(Must(client::SceneFile::Load(folder / "scene.yaml")), {}, {asset}));
  EXPECT_EQ(session.first_frame(), 3);
  EXPECT_EQ(Must(client.GetTake(session.id())).scene().solver().fluid(), v1::Solver::dfsph);
}

TEST_P(StoredSolverOf, ASessionIsKept) {
  Start("--state-dir state --retention never --lease never");
  const client::Client client = Connect();
  const std::string id = Must(client.List()).sessions(0).id();
  EXPECT_EQ(Must(client.GetTake(id)).scene().solver().fluid(), v1::Solver::dfsph);
  const client::SessionOwner owner(client, id);
  Must(client.Run(id));
  const uint64_t last_hash = HashesOf(client, id).back();
  const int64_t steps = AwaitState(client, id, v1::Session::FINISHED).steps();
  EXPECT_LT(Metric("steps_total"), steps) << "it did not go on from the saved state";
  Run("scene.yaml --checkpoint saved --out out/#.ply", 0, kInherited);
  EXPECT_EQ(last_hash, HeaderOf("saved/frame.0006.ckpt").hash());
}

TEST_P(StoredSolverOf, ACaptureIsKept) {
  const Outcome outcome = Shell(folder, "spindrift replay failure.capture");
  EXPECT_THAT(outcome.output, HasSubstr("From frame 3"));
  EXPECT_THAT(outcome.output, HasSubstr("fails in the same way"));
}

}  // namespace
}  // namespace spindrift::test
