// The HTTP port. Every request here goes to the test's own server, whatever its headers say.
#include "tests/harness/http.h"

#include <list>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "tests/harness/process.h"
#include "tests/harness/shared_server.h"
#include "tests/harness/simulate.h"

namespace spindrift::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Http : public testing::Test {
 protected:
  std::string Call(const std::string& method, const google::protobuf::MessageLite& request,
                   const std::string& headers = "Host: localhost\r\n") const {
    const HttpConnection connection(server.http_port);
    connection.Call(method, request, headers);
    return connection.ReadAll();
  }

  std::string Send(const std::string& line, const std::string& headers,
                   const std::string& body = "") const {
    const HttpConnection connection(server.http_port);
    connection.Send(line, headers, body);
    return connection.ReadAll();
  }

  // Uploads the files, so that none of them is readable at a path on the server.
  std::string ReadScene(const std::map<std::string, std::string>& files) const {
    v1::ReadSceneRequest request;
    request.set_scene("shot/scene.yaml");
    for (const auto& [path, text] : files)
      (*request.mutable_files())[path] = Must(client.Upload(text));
    return Call("ReadScene", request);
  }

  ServerProcess server{"--devices cpu --http-name sim.studio.test"};
  client::Client client = Must(client::Client::Connect(server.address));
};

TEST_F(Http, RefusesAForeignHostOrOriginAndDoesNothing) {
  v1::SessionRequest request;
  request.set_session(Must(client.Create(Example("pour", {"spacing=0.1"}))).id());
  const std::string own = "Host: 127.0.0.1:" + std::to_string(server.http_port) + "\r\n";
  for (const std::string& headers : std::vector<std::string>{
           "Host: other.test\r\n", "Host: localhost.other.test\r\n",
           "Host: 127.0.0.1.other.test\r\n", "Host: 192.0.2.1\r\n",
           "Host: other.test\r\nOrigin: http://other.test\r\n",
           own + "Origin: http://other.test\r\n", own + "Origin: http://127.0.0.1:1\r\n",
           own + "Origin: null\r\n", own + "Sec-Fetch-Site: cross-site\r\n"}) {
    EXPECT_THAT(Call("DeleteSession", request, headers), StartsWith("HTTP/1.1 403")) << headers;
    for (const char* line : {"GET /", "GET /metrics", "OPTIONS /spindrift.v1.Spindrift/GetTake"}) {
      EXPECT_THAT(Send(line, headers),
                  testing::AllOf(StartsWith("HTTP/1.1 403"), Not(HasSubstr("Access-Control"))));
    }
  }
  EXPECT_OK(client.Get(request.session()).status());
}

TEST_F(Http, AnswersItsOwnNamesOnAnyPortAsThroughATunnel) {
  for (const std::string host : {"localhost:9000", "127.0.0.1:1", "[::1]:2", "SIM.studio.test"}) {
    EXPECT_THAT(Call("GetServerInfo", v1::GetServerInfoRequest(),
                     absl::StrCat("Host: ", host, "\r\nOrigin: http://", host, "\r\n")),
                HasSubstr("grpc-status: 0"));
  }
}

TEST_F(Http, RefusesMalformedCallsAndServesNoFileOfTheMachine) {
  const std::string call = "POST /spindrift.v1.Spindrift/GetSession";
  const std::string typed = "Host: localhost\r\nContent-Type: application/grpc-web+proto\r\n";
  const std::string empty(5, '\0');
  EXPECT_THAT(Send(call, "Host: localhost\r\nContent-Type: text/plain\r\n", empty),
              StartsWith("HTTP/1.1 415"));
  EXPECT_THAT(Send(call, typed, "abc"), StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(Send(call, typed, empty + "more"), StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(Send(call, typed, empty), HasSubstr("grpc-status: 5"));
  EXPECT_THAT(Send(call + "s", typed, empty), HasSubstr("grpc-status: 12"));
  const std::string secret = server.folder.Write("secret.txt", "secret");
  for (const std::string& path : {secret, "/examples/../.." + secret, std::string("/secret.txt")}) {
    EXPECT_THAT(Send("GET " + path, "Host: localhost\r\n"), StartsWith("HTTP/1.1 404"));
  }
}

TEST_F(Http, RefusesOversizedHeadersAndBodies) {
  EXPECT_THAT(Send("GET /healthz", "Padding: " + std::string(17 << 10, 'x') + "\r\n"),
              StartsWith("HTTP/1.1 431"));
  const HttpConnection connection(server.http_port);
  connection.SendBytes(
      "POST /spindrift.v1.Spindrift/GetSession HTTP/1.1\r\nHost: localhost\r\n"
      "Content-Type: application/grpc-web\r\nContent-Length: 9000000000\r\n\r\n");
  EXPECT_THAT(connection.ReadAll(), StartsWith("HTTP/1.1 413"));
}

TEST_F(Http, KeepsAConnectionAliveUntilItIsIdle) {
  const HttpConnection connection(server.http_port);
  for (const char* path : {"/healthz", "/readyz"})
    connection.SendBytes(absl::StrCat("GET ", path, " HTTP/1.1\r\nHost: localhost\r\n\r\n"));
  EXPECT_THAT(connection.ReadAll(), testing::AllOf(HasSubstr("ok\n"), HasSubstr("ready\n")));
}

TEST_F(Http, MakesAConnectionOverTheLimitWait) {
  std::list<HttpConnection> idle;
  for (int i = 0; i < 192; ++i) idle.emplace_back(server.http_port);
  const HttpConnection late(server.http_port);
  late.Send("GET /healthz", "Host: localhost\r\n");
  usleep(100'000);
  idle.pop_back();
  EXPECT_THAT(late.ReadAll(), StartsWith("HTTP/1.1 200"));
}

TEST_F(Http, CancelsAWaitingStreamWhenItsClientLeaves) {
  const auto await_streams = [&](const std::string& count) {
    const std::string line = "spindrift_streams{method=\"StreamFrames\"} " + count;
    Eventually(line, [&] { return server.HttpGet("/metrics").find(line) != std::string::npos; });
  };
  v1::StreamFramesRequest request;
  request.set_session(Must(client.Create(Puddle(9))).id());
  request.set_first_frame(5);
  {
    const HttpConnection browser(server.http_port);
    browser.Call("StreamFrames", request);
    await_streams("1");
  }
  await_streams("0");
}

TEST_F(Http, ReadSceneOpensOnlyWhatWasUploaded) {
  const auto scene_with = [](const std::string& mesh) {
    return "spacing: 1\nobjects: [{name: a, fluid: {}, shape: {mesh: {file: '" + mesh + "'}}}]";
  };
  const fs::path box = kSourceRoot / "tests/fixtures/meshes/box.obj";
  EXPECT_THAT(ReadScene({{"shot/scene.yaml", scene_with("../geo/box.obj")},
                         {"geo/box.obj", Contents(box)}}),
              HasSubstr("grpc-status: 0"));
  EXPECT_THAT(ReadScene({{"shot/scene.yaml", scene_with(box)}}),
              HasSubstr("is not among the files"));

  // One triangle, whose buffer is a file that exists on the server's machine.
  const std::string buffer(36, '\1');
  const std::string gltf =
      R"({"asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}],
      "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
      "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}],
      "bufferViews": [{"buffer": 0, "byteLength": 36}], "buffers": [{"byteLength": 36, "uri": "../points.bin"}]})";
  server.folder.Write("points.bin", buffer);
  fs::create_directory(server.folder / "shot");
  std::map<std::string, std::string> files = {{"shot/scene.yaml", scene_with("a.gltf")},
                                              {"shot/a.gltf", gltf}};
  EXPECT_THAT(ReadScene(files), HasSubstr("grpc-status: 3"));
  files["points.bin"] = buffer;
  EXPECT_THAT(ReadScene(files), HasSubstr("grpc-status: 0"));
}

TEST_F(Http, ReadSceneNamesTheFilesThatItNeedsAndOpensNoneOfThem) {
  const std::string box = kSourceRoot / "tests/fixtures/meshes/box.obj";
  v1::ReadSceneRequest request;
  request.set_scene("scene.yaml");
  request.set_report_needed_files(true);
  (*request.mutable_files())["scene.yaml"] = Must(client.Upload(
      "spacing: 1\nobjects: [{name: a, fluid: {}, shape: {mesh: {file: '" + box + "'}}}]"));
  v1::Scene needs_box;
  needs_box.add_needed_files(box);
  EXPECT_THAT(Call("ReadScene", request), HasSubstr(needs_box.SerializeAsString()));

  // The file exists on the server's machine, but the caller does not have it.
  request.add_absent_files(box);
  EXPECT_THAT(Call("ReadScene", request), HasSubstr("is not among the files"));

  (*request.mutable_files())["box.obj"] = Must(client.Upload(Contents(box)));
  EXPECT_THAT(
      Call("ReadScene", request),
      testing::AllOf(HasSubstr("grpc-status: 0"), Not(HasSubstr(needs_box.SerializeAsString()))));
}

}  // namespace
}  // namespace spindrift::test
