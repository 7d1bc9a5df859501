#include <csignal>
#include <thread>

#include <gmock/gmock.h>
#include <grpcpp/create_channel.h>

#include "server/hash/sha256.h"
#include "spindrift/v1/service.grpc.pb.h"
#include "tests/harness/process.h"
#include "tests/harness/simulate.h"

namespace spindrift::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

client::SceneFile Small(int frames) {
  return Example("surge-front", {"spacing=0.025", "frames=" + std::to_string(frames)});
}

class Service : public testing::Test {
 protected:
  v1::Session AwaitNotRunning(const std::string& id) const {
    while (Must(client.Get(id)).state() == v1::Session::RUNNING) usleep(1000);
    return Must(client.Get(id));
  }

  std::unique_ptr<client::FrameStream> Stream(const std::string& id) const {
    v1::StreamFramesRequest request;
    request.set_session(id);
    return client.Frames(request);
  }

  std::vector<uint64_t> Hashes(const std::string& id) const {
    std::vector<uint64_t> hashes;
    ReadFrames(client, id, [&](const Particles& frame) { hashes.push_back(frame.header.hash()); });
    return hashes;
  }

  // Sends one message to a service for which there is no generated code, and returns its reply.
  std::string Exchange(const char* method, const std::string& request) const {
    grpc::ClientContext context;
    const std::unique_ptr<grpc::ClientReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>> call(
        grpc::internal::ClientReaderWriterFactory<grpc::ByteBuffer, grpc::ByteBuffer>::Create(
            channel.get(), {method, grpc::internal::RpcMethod::BIDI_STREAMING}, &context));
    grpc::Slice slice(request);
    call->WriteLast(grpc::ByteBuffer(&slice, 1), {});
    grpc::ByteBuffer response;
    EXPECT_TRUE(call->Read(&response) && response.DumpToSingleSlice(&slice).ok() &&
                call->Finish().ok());
    return {slice.begin(), slice.end()};
  }

  ServerProcess server{"--devices cpu --memory 200MiB --lease 3s"};
  client::Client client = Must(client::Client::Connect(server.address));
  std::shared_ptr<grpc::Channel> channel = [this] {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    return grpc::CreateCustomChannel(server.address, grpc::InsecureChannelCredentials(), arguments);
  }();
  v1::Spindrift::Stub stub{channel};
};

TEST_F(Service, AnswersHealthAndReflection) {
  // These are the messages {status: SERVING} and {list_services: "*"}.
  EXPECT_EQ(Exchange("/grpc.health.v1.Health/Check", ""), "\x08\x01");
  EXPECT_THAT(
      Exchange("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", "\x3A\x01*"),
      HasSubstr("spindrift.v1.Spindrift"));
  EXPECT_THAT(server.HttpGet("/healthz"), HasSubstr("200 OK"));
  EXPECT_THAT(server.HttpGet("//healthz"), HasSubstr("200 OK"));
  EXPECT_THAT(server.HttpGet("/readyz"), HasSubstr("200 OK"));
  EXPECT_THAT(server.HttpGet("/other"), HasSubstr("404"));
}

TEST_F(Service, StepsPausesAndRunsWithoutChangingTheResult) {
  const std::string id = Must(client.Create(Small(80))).id();
  EXPECT_EQ(AwaitNotRunning(id).latest_frame(), 1);
  Must(client.Step(id));
  Must(client.Step(id, 2));
  EXPECT_EQ(AwaitNotRunning(id).latest_frame(), 4);
  EXPECT_EQ(AwaitNotRunning(id).state(), v1::Session::PAUSED);
  for (v1::Session paused; paused.state() != v1::Session::FINISHED;) {
    Must(client.Run(id));
    usleep(3000);
    paused = Must(client.Pause(id));
    ASSERT_NE(paused.state(), v1::Session::RUNNING);
    ASSERT_EQ(Must(client.Get(id)).steps(), paused.steps());
  }
  EXPECT_EQ(Hashes(id), FrameHashes(Small(80)));
}

TEST_F(Service, RunsSeveralSessionsAtOnceWithTheBitsThatEachGetsAlone) {
  const std::string endless = Must(client.Create(Small(1'000'000))).id();
  Must(client.Run(endless));
  const client::SceneFile scenes[] = {Small(20),
                                      Example("moving-cup", {"spacing=0.04", "frames=9"})};
  const std::string ids[] = {Must(client.Create(scenes[0])).id(),
                             Must(client.Create(scenes[1])).id()};
  for (const std::string& id : ids) Must(client.Run(id));
  for (int i = 0; i < 2; ++i) EXPECT_EQ(Hashes(ids[i]), FrameHashes(scenes[i]));
  const v1::ListSessionsResponse list = Must(client.List());
  ASSERT_EQ(list.sessions_size(), 3);
  EXPECT_EQ(list.sessions(0).state(), v1::Session::RUNNING);
  EXPECT_EQ(list.sessions(2).name(), "moving-cup");
}

TEST_F(Service, ChunksLargeFramesAndIsNotHeldUpByAStalledReader) {
  const std::string id = Must(client.Create(Example("dam-break", {"fps=2000", "frames=8"}))).id();
  // This stub keeps gRPC's default limit of 4 MiB a message, which a frame is over.
  grpc::ClientContext context;
  v1::StreamFramesRequest request;
  request.set_session(id);
  const auto stalled = stub.StreamFrames(&context, request);
  Must(client.Run(id));
  EXPECT_EQ(AwaitNotRunning(id).state(), v1::Session::FINISHED);
  int64_t particles = 0;
  for (v1::FramePart part; stalled->Read(&part);) particles += part.chunk().particles();
  EXPECT_TRUE(stalled->Finish().ok());
  EXPECT_EQ(particles, 8 * 110'550);
}

TEST_F(Service, EndsStreamsAndFreesTheDiskWhenASessionIsDeleted) {
  const std::string id = Must(client.Create(Small(5))).id();
  auto stream = Stream(id);
  Must(stream->Next());
  EXPECT_OK(client.Release(id, 1));
  EXPECT_THAT(Stream(id)->Next().status().ToString(), HasSubstr("frame 1 has been released"));
  EXPECT_OK(client.Delete(id));
  EXPECT_THAT(stream->Next().status().ToString(), HasSubstr("the session was deleted"));
  EXPECT_TRUE(absl::IsNotFound(client.Get(id).status()));
  EXPECT_TRUE(absl::IsNotFound(Stream(id)->Next().status()));
  while (!Shell(server.folder, "find tmp -name " + id).output.empty()) usleep(1000);
}

TEST_F(Service, RefusesWhatDoesNotFitNowDifferentlyFromWhatNeverWill) {
  const auto large = Example("dam-break", {"spacing=0.022"});
  const std::string id = Must(client.Create(large)).id();
  Must(client.Run(id));
  EXPECT_TRUE(absl::IsResourceExhausted(client.Create(large).status()));
  EXPECT_EQ(Shell(server.folder, "spindrift run " + (kExamples / "dam-break.yaml").string() +
                                     " --set spacing=0.022 --server " + server.address)
                .code,
            75);
  EXPECT_TRUE(
      absl::IsInvalidArgument(client.Create(Example("dam-break", {"spacing=0.01"})).status()));
  EXPECT_OK(client.Delete(id));
  EXPECT_OK(client.Create(large).status());
}

TEST_F(Service, DeletesTheSessionOfAClientThatIsKilled) {
  Process job(server.folder, "exec spindrift run " + (kExamples / "surge-front.yaml").string() +
                                 " --set frames=1000000 --server " + server.address);
  job.AwaitLine("Progress: ");
  ASSERT_EQ(Must(client.List()).sessions_size(), 1);
  job.Signal(SIGKILL);
  EXPECT_EQ(job.Wait().code, 128 + SIGKILL);
  while (Must(client.List()).sessions_size() > 0) usleep(1000);
}

TEST_F(Service, TakesAssetsInPiecesAndChecksThem) {
  const auto upload = [&](const std::string& name, int64_t size, int64_t offset, const char* data) {
    grpc::ClientContext context;
    v1::UploadAssetRequest request;
    request.set_sha256(name);
    request.set_size(size);
    request.set_offset(offset);
    request.set_data(data);
    v1::UploadAssetResponse response;
    const grpc::Status status = stub.UploadAsset(&context, request, &response);
    return status.ok() ? std::to_string(response.received()) : status.error_message();
  };
  const std::string name = server::Sha256().Add("abcd").Finish();
  EXPECT_THAT(upload(name, 4, 0, "abcx"), HasSubstr("does not have the hash"));
  EXPECT_EQ(upload(name, 4, 0, "ab"), "2");
  EXPECT_EQ(upload(name, 4, 0, "ab"), "2");
  EXPECT_EQ(upload(name, 4, 2, "cd"), "4");
  EXPECT_EQ(upload(name, 4, 0, ""), "4");
  EXPECT_THAT(upload("../name", 1, 0, "a"), HasSubstr("64 lower-case hex digits"));
  EXPECT_THAT(upload(name, (1 << 30) + 1, 0, ""), HasSubstr("limit of 1 GiB"));
  EXPECT_THAT(
      client.Check(Example("moving-cup", {"colliders.cup.shape.mesh={asset: '" + name + "'}"}))
          .status()
          .ToString(),
      HasSubstr("is not a TriangleMesh"));
}

TEST_F(Service, ChecksScenesItselfAndOpensNoPathThatTheyName) {
  const auto refusal = [&](const v1::Scene& scene) {
    grpc::ClientContext context;
    v1::CreateSessionRequest request;
    *request.mutable_scene() = scene;
    v1::Session session;
    return stub.CreateSession(&context, request, &session).error_message();
  };
  v1::Scene scene = Example("moving-cup").scene();
  v1::MeshShape& mesh = *scene.mutable_colliders(0)->mutable_shape()->mutable_mesh();
  mesh.clear_asset();
  mesh.set_file(kExamples / "cup.obj");
  EXPECT_THAT(refusal(scene), HasSubstr("the server opens no file itself"));
  scene.set_spacing(std::nan(""));
  EXPECT_THAT(refusal(scene), HasSubstr("spacing must be a finite number"));
}

TEST_F(Service, ExportsMetrics) {
  v1::SessionOptions options;
  options.set_partitions(2);
  const std::string id = Must(client.Create(Small(9), options)).id();
  Must(client.Step(id, 2));
  const v1::Session session = AwaitNotRunning(id);
  const std::string text = server.HttpGet("/metrics");
  for (const std::string& series : std::vector<std::string>{
           R"(kernel_seconds_sum\{device="cpu",kernel="flip.density"\} [0-9.e-]*[1-9])",
           R"(kernel_seconds_count\{device="cpu",kernel="liquid.move"\} )" +
               std::to_string(2 * session.steps()),
           "particles 1024", "ghosts [1-9]", R"(device_memory_bytes\{device="cpu"\} [1-9])",
           "steps_total " + std::to_string(session.steps()), "sessions 1",
           R"(rpcs_total\{code="OK",method="CreateSession"\} 1)"}) {
    EXPECT_THAT(text, ContainsRegex("\nspindrift_" + series));
  }
  EXPECT_OK(client.Delete(id));
  EXPECT_THAT(server.HttpGet("/metrics"), HasSubstr("\nspindrift_particles 0"));
}

TEST_F(Service, StopsCleanlyWithAStreamOpen) {
  auto stream = Stream(Must(client.Create(Small(5))).id());
  Must(stream->Next());
  server.process.Signal(SIGTERM);
  EXPECT_TRUE(absl::IsUnavailable(stream->Next().status()));
  EXPECT_EQ(server.process.Wait().code, 0);
  EXPECT_TRUE(fs::is_empty(server.folder / "tmp"));
}

TEST_F(Service, SharesNoPortAndStaysOnLoopbackUnlessToldOtherwise) {
  const Outcome second =
      Shell(server.folder, "spindrift-server --http '' --listen " + server.address);
  EXPECT_EQ(second.code, 1);
  EXPECT_THAT(second.output, HasSubstr("cannot listen on " + server.address));
  const Outcome open = Shell(server.folder, "spindrift-server --listen 0.0.0.0:0");
  EXPECT_EQ(open.code, 2);
  EXPECT_THAT(open.output, HasSubstr("--insecure"));
}

}  // namespace
}  // namespace spindrift::test
