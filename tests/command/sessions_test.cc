// Tests the commands submit, ls, fetch, pause, resume, fork and rm.
#include <csignal>

#include <absl/strings/str_cat.h>

#include "tests/harness/shared_server.h"

namespace spindrift::test {
namespace {

class SessionCommands : public testing::Test, protected SharedServer {
 protected:
  SessionCommands() { Start("--state-dir state"); }

  // Evaluates a Python expression, in which `j` is the parsed JSON.
  std::string Pick(const std::string& source, const std::string& expression) const {
    return Expect(source + " | python3 -c 'import json, sys; j = json.load(sys.stdin); print(" +
                  expression + ")'");
  }

  void ExpectTheFilesOfARun(const std::string& subfolder, const std::string& flags) const {
    Expect("rm -rf alone; spindrift run puddle.yaml --out alone/#.ply " + flags);
    EXPECT_TRUE(AreSame(FilesIn(folder / subfolder), FilesIn(folder / "alone")))
        << subfolder << " " << flags;
  }
};

TEST_F(SessionCommands, SubmitListFetchAndRemove) {
  const std::string id = Expect("spindrift submit puddle.yaml --set 'name=\"pudd\\\"lé\"'");
  Expect("spindrift fetch " + id + " --out out/#.ply --out shot.#.png --resolution 64x64", 0,
         "Frames 1 to 12");
  ExpectTheFilesOfARun("out", "");
  EXPECT_TRUE(fs::exists(folder / "shot.12.png"));
  EXPECT_THAT(Expect("spindrift ls"),
              testing::ContainsRegex(id + " +pudd\"lé +- +finished +12/12"));
  EXPECT_EQ(Pick("spindrift ls --json",
                 R"(*(j["sessions"][0][k] for k in ["id", "name", "state", "latest_frame"]))"),
            id + " pudd\"lé finished 12");
  EXPECT_EQ(Pick("spindrift fetch --json --frames 3-9x3 --out some/#.ply " + id,
                 R"(j["sessions"][0]["frames"][-1]["frame"])"),
            "9");
  EXPECT_EQ(FilesIn(folder / "some").size(), 3);
  EXPECT_EQ(Pick("spindrift rm --json " + id, R"(j["sessions"][0]["id"])"), id);
  EXPECT_EQ(Pick("spindrift ls --json", "j"), "{'sessions': []}");
  for (const char* command : {"ls", "fetch", "pause", "resume", "fork", "rm"})
    Expect(absl::StrCat("spindrift ", command, " ", id), 2, "the server has no session or wedge");
}

TEST_F(SessionCommands, AFetchOfAPausedSessionWaitsOrTakesWhatIsThere) {
  const std::string source = Expect("spindrift submit puddle.yaml");
  const std::string id = Expect("spindrift fork --paused --from 5 " + source);
  AwaitState(Connect(), id, v1::Session::PAUSED);
  Expect("spindrift fetch --no-wait --out out/#.ply " + id, 0, "Frames 1 to 5");
  Process stopped(folder, Command("exec spindrift fetch " + id));
  Process waiting(folder, Command("exec spindrift fetch --out out/#.ply " + id));
  for (Process* fetch : {&stopped, &waiting}) fetch->AwaitLine("is waiting for spindrift resume");
  stopped.Signal(SIGTERM);
  EXPECT_EQ(stopped.Wait().code, 143);
  EXPECT_EQ(Pick("spindrift pause --json " + id, R"(j["sessions"][0]["state"])"), "paused");
  EXPECT_EQ(Pick("spindrift resume --json " + id, R"(j["sessions"][0]["id"])"), id);
  EXPECT_EQ(waiting.Wait().code, 0);
  ExpectTheFilesOfARun("out", "");
}

TEST_F(SessionCommands, AForkSharesTheFramesBeforeItsChangeAndOutlivesItsSource) {
  const std::string source = Expect("spindrift submit puddle.yaml --checkpoint-every 2");
  AwaitState(Connect(), source, v1::Session::FINISHED);
  const std::string id =
      Pick("spindrift fork --json --from 7 --set 'gravity=[2, -9, 0]' " + source, R"(j["id"])");
  EXPECT_EQ(fs::hard_link_count(folder / "state/sessions/" + id + "/7.frame"), 2);
  Expect("spindrift fork --set spacing=0.02 " + source, 2, "which an edit cannot change");
  Expect("spindrift fork --from 13 " + source, 2, "there is no frame 13");
  Expect("spindrift rm " + source + " && spindrift fetch --out out/#.ply " + id);
  ExpectTheFilesOfARun("out", "--set 'edits=[{frame: 7, set: gravity, to: [2, -9, 0]}]'");
  EXPECT_EQ(Metric("frames_total"), 12 + 5);
}

TEST_F(SessionCommands, AWedgeHasEveryCombinationAndAManifest) {
  const std::string id = Expect(
      "spindrift submit puddle.yaml --wedge objects.water.fluid.viscosity=1,5,25 --wedge "
      "'gravity=[0, -9, 0],[1, -5, 0]' 2>/dev/null");
  Expect("spindrift fetch --out out/#.ply " + id, 2, "put {wedge} in it");
  Expect("spindrift fetch --out 'out/{wedge}/#.ply' " + id);
  EXPECT_EQ(
      Pick("cat out/wedges.json",
           R"(len(j["wedges"]), j["wedges"][3]["out"], sorted(j["wedges"][3]["values"].items()))"),
      "6 ['out/3/#.ply'] [('gravity', '[1, -5, 0]'), ('objects.water.fluid.viscosity', 5)]");
  ExpectTheFilesOfARun("out/3", "--set objects.water.fluid.viscosity=5 --set 'gravity=[1, -5, 0]'");
  Expect("spindrift rm " + id);
  for (const auto& [flags, error] :
       {std::pair("--wedge spacing=0.04,-1", "spacing must be"),
        {"--wedge spacing", "expected PATH=a,b,c"},
        {"--wedge spacing=0.04,", "one of the values is empty"},
        {"--wedge spacing=0.04,0.05 --from 3", "which an edit cannot change"},
        {"--wedge objects.0.fluid.viscosity=1,-2 --from 3", "must be at least"},
        {"--wedge objects.0.fluid.viscosity=1,2 --from 12", "would act on no frame"},
        {"--from 3", "requires --wedge"}})
    Expect(absl::StrCat("spindrift submit puddle.yaml ", flags), 2, error);
  EXPECT_EQ(Must(Connect().List()).sessions_size(), 0);
}

TEST_F(SessionCommands, AWedgeFromAFrameComputesTheFramesBeforeItOnce) {
  const std::string id = Expect(
      "spindrift submit puddle.yaml --set frames=40 --wedge objects.0.fluid.viscosity=1,5,25 "
      "--from 30 2>/dev/null");
  Expect("spindrift fetch --out 'out/{wedge}/#.ply' --stats 'out/{wedge}.json' " + id);
  ExpectTheFilesOfARun(
      "out/2",
      "--set frames=40 --set 'edits=[{frame: 30, set: objects.0.fluid.viscosity, to: 25}]'");
  EXPECT_EQ(Contents(folder / "out/0/30.ply"), Contents(folder / "out/2/30.ply"));
  EXPECT_NE(Contents(folder / "out/0/31.ply"), Contents(folder / "out/2/31.ply"));
  EXPECT_EQ(Metric("frames_total"), 30 + 3 * 10);
  EXPECT_EQ(Metric("steps_total"),
            std::stod(Pick("cat out/0.json", R"(sum(f["steps"] for f in j["frames"] + sum(
      (json.load(open(f"out/{n}.json"))["frames"][30:] for n in (1, 2)), [])))")));
}

TEST_F(SessionCommands, AFailedSessionOfAWedgeKeepsNoOtherFromBeingFetched) {
  const std::string id = Expect(
      "spindrift submit puddle.yaml --wedge 'objects.0.velocity=[1e9, 0, 0],[0, 0, 0]' "
      "2>/dev/null");
  Expect("spindrift fetch --out 'out/{wedge}/#.ply' " + id, 1, "frame 2: \"water\" is unstable");
  EXPECT_EQ(FilesIn(folder / "out/0").size(), 1);
  ExpectTheFilesOfARun("out/1", "");
}

TEST_F(SessionCommands, ARequestIdWithOtherWedgesIsRefusedAndMakesNothing) {
  Expect("spindrift submit puddle.yaml --request-id again --wedge seed=1,2");
  Expect("spindrift submit puddle.yaml --request-id again --wedge seed=1,2,3", 2, "other wedges");
  Expect("spindrift submit puddle.yaml --request-id again", 2, "other wedges");
  EXPECT_EQ(Must(Connect().List()).sessions_size(), 2);
}

TEST_F(SessionCommands, ASecondServerLeavesTheFirstsSocketAlone) {
  Process first(folder, "exec spindrift-server --listen unix:socket --http off");
  first.AwaitLine("listening on ");
  Expect("timeout 20 spindrift-server --listen unix:socket --http off", 1, "another program");
  Expect("spindrift ls --server unix:socket");
  first.Signal(SIGKILL);
  first.Wait();
  Process(folder, "exec spindrift-server --listen unix:socket --http off")
      .AwaitLine("listening on ");
}

TEST_F(SessionCommands, ATraceHasEachFrameAndKernelInOrder) {
  const std::string id = Expect("spindrift submit puddle.yaml --set frames=3");
  Expect("spindrift fetch --trace a.json " + id +
         " && spindrift run puddle.yaml --set frames=3 --trace b.json");
  for (const std::string name : {"a.json", "b.json"}) {
    EXPECT_EQ(
        Pick("cat " + name,
             R"({"frame 3", "write 3", "flip.density"} <= {e["name"] for e in j["traceEvents"]},
        all(a["ts"] + a["dur"] <= b["ts"] for a, b in zip(j["traceEvents"], j["traceEvents"][1:]) if "ts" in a and "ts" in b))"),
        "True True");
  }
}

TEST_F(SessionCommands, EachLineOfTheLogIsJson) {
  Expect(
      "id=$(spindrift submit puddle.yaml --set 'name=\"a\\nb\"') && spindrift fetch $id && "
      "spindrift rm $id");
  Stop(SIGTERM);
  EXPECT_EQ(
      Expect(
          R"x(python3 -c 'import json; print(*(json.loads(line)["event"] for line in open("log")))')x"),
      "server_started session_created session_finished session_deleted server_stopping");
}

}  // namespace
}  // namespace spindrift::test
