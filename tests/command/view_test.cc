// Tests `run --view` and `export`, without a browser.
#include <csignal>

#include "client/rpc/client.h"
#include "tests/command/run_fixture.h"
#include "tests/harness/http.h"

namespace spindrift::test {
namespace {

using testing::HasSubstr;

class View : public InFolderWithScene {
 protected:
  void Start(const std::string& flags) {
    job.emplace(folder, "exec spindrift run tank.yaml --view --server " + server.address + flags);
    session = job->AwaitLine("View it at http://127.0.0.1:" + std::to_string(server.http_port) +
                             "/#session=");
    job->AwaitLine("frame 12 is done");
  }

  absl::Status SetAtFrame5(const std::string& path, const std::vector<double>& to) const {
    v1::EditSessionRequest request;
    request.set_session(session);
    v1::Edit& edit = *request.add_add();
    edit.set_frame(5);
    edit.set_set(path);
    edit.mutable_to()->Assign(to.begin(), to.end());
    return client.Edit(request).status();
  }

  Outcome Interrupt() {
    job->Signal(SIGINT);
    return job->Wait();
  }

  ServerProcess server{"--devices cpu"};
  client::Client client = Must(client::Client::Connect(server.address));
  std::optional<Process> job;
  std::string session;
};

TEST_F(View, WritesTheEditedTakeAndLeavesItsEditsInTheLog) {
  Start(" --out live/#.ply");
  EXPECT_OK(SetAtFrame5("gravity", {2, -5, 0}));
  while (Must(client.Get(session)).state() != v1::Session::FINISHED) usleep(1000);
  const std::string export_take = "spindrift export --server " + server.address + " --out take ";
  Expect(export_take + "nothing", 2, "there is no session");
  Expect(export_take + session, 0, "take/scene.yaml");
  Expect(export_take + session, 2, "exists already");
  const Outcome outcome = Interrupt();
  EXPECT_EQ(outcome.code, 0) << outcome.output;
  EXPECT_EQ(Must(client.List()).sessions_size(), 0);

  Expect("cd take && spindrift run scene.yaml --out ../farm/#.ply", 0);
  EXPECT_TRUE(AreSame(FilesIn(folder / "live"), FilesIn(folder / "farm")));
  folder.Write("pasted.yaml", Contents(folder / "tank.yaml") +
                                  outcome.output.substr(outcome.output.find("edits:"),
                                                        outcome.output.find("Progress: 100") -
                                                            outcome.output.find("edits:")));
  Expect("spindrift run pasted.yaml --out pasted/#.ply", 0);
  EXPECT_TRUE(AreSame(FilesIn(folder / "live"), FilesIn(folder / "pasted")));
}

TEST_F(View, NeverLeavesFilesOfTwoTakesSideBySide) {
  // This viscosity makes dfsph fail, so the edited take ends at frame 5.
  Start(" --out live/#.ply --set solver.fluid=dfsph");
  EXPECT_OK(SetAtFrame5("objects.water.fluid.viscosity", {1e8}));
  job->AwaitLine("frame 6: ");
  while (fs::exists(folder / "live/6.ply")) usleep(1000);
  EXPECT_EQ(Interrupt().code, 1);
  EXPECT_THAT(NamesIn("live"), testing::ElementsAre("1.ply", "2.ply", "3.ply", "4.ply", "5.ply"));
}

TEST_F(View, OutlastsItsSessionForTheSakeOfOthers) {
  Start("");
  EXPECT_OK(client.Delete(session));
  job->AwaitLine("the session was deleted");
  EXPECT_EQ(Interrupt().code, 0);
}

TEST_F(View, OfACheckpointedJobCanOnlyWatch) {
  Start(" --checkpoint saved");
  EXPECT_TRUE(absl::IsFailedPrecondition(SetAtFrame5("gravity", {0, 0, 0})));
  EXPECT_TRUE(fs::exists(folder / "saved/frame.0012.ckpt"));
  EXPECT_THAT(Interrupt().output, HasSubstr("can watch but not edit"));
}

TEST_F(View, OfAPrivateServerLetsInOnlyThoseWhoHaveItsUrl) {
  job.emplace(folder, "exec spindrift run tank.yaml --view");
  const std::string url = job->AwaitLine("View it at http://127.0.0.1:");
  ASSERT_THAT(url, testing::MatchesRegex("[0-9]+/\\?token=[0-9a-f]{32}#session=[0-9a-f]{16}"));
  const std::string token = url.substr(url.find('=') + 1, 32);
  const auto list = [&](const std::string& credential) {
    const HttpConnection connection(std::stoi(url));
    connection.Call("ListSessions", v1::ListSessionsRequest(), "Host: localhost\r\n" + credential);
    return connection.ReadAll();
  };
  EXPECT_THAT(list(""), HasSubstr("grpc-status: 16"));
  EXPECT_THAT(list("Authorization: Bearer " + token.substr(1) + "\r\n"),
              HasSubstr("grpc-status: 16"));
  EXPECT_THAT(list("Authorization: Bearer " + token + "\r\n"),
              HasSubstr(url.substr(url.rfind('=') + 1)));
  // Other users can read every command line.
  EXPECT_THAT(Shell(folder, "cat /proc/*/cmdline").output, testing::Not(HasSubstr(token)));
  Interrupt();
}

TEST_F(View, NeedsAnHttpPort) {
  const ServerProcess busy;
  Expect("spindrift run tank.yaml --view --view-port " + std::to_string(busy.http_port), 1,
         "is the port in use?");
}

}  // namespace
}  // namespace spindrift::test
