// Runs small scenes on every device, lane count and several partitionings, and compares the bits.
#include <iostream>

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "client/cli/commands.h"
#include "client/job/stats.h"
#include "client/scene/snippets.h"
#include "proto/scene/conformance.h"

namespace spindrift::client {
namespace {

v1::SessionOptions OptionsOn(const std::vector<std::string>& devices, int partitions,
                             int simd_width = 0) {
  v1::SessionOptions options;
  options.mutable_devices()->Assign(devices.begin(), devices.end());
  options.set_partitions(partitions);
  options.set_simd_width(simd_width);
  return options;
}

// The first trial is the reference. It is on the CPU if the server has that device.
std::vector<v1::SessionOptions> Trials(const v1::ServerInfo& server) {
  std::vector<std::string> devices(server.devices().begin(), server.devices().end());
  std::stable_partition(devices.begin(), devices.end(),
                        [](const std::string& name) { return name == "cpu"; });
  std::vector<v1::SessionOptions> trials;
  for (const std::string& device : devices) {
    if (device == "cpu") {
      for (const int width : server.simd_widths()) trials.push_back(OptionsOn({device}, 1, width));
    } else {
      trials.push_back(OptionsOn({device}, 1));
    }
  }
  trials.push_back(OptionsOn(devices, static_cast<int>(devices.size()) + 2));
  return trials;
}

std::string Describe(const v1::SessionOptions& options) {
  std::string text = absl::StrJoin(options.devices(), ",");
  if (options.simd_width() > 0)
    absl::StrAppendFormat(&text, ", SIMD width %d", options.simd_width());
  if (options.partitions() > 1)
    absl::StrAppendFormat(&text, ", %d partitions", options.partitions());
  return text;
}

absl::StatusOr<std::vector<uint64_t>> FrameHashes(const Client& client, const SceneFile& scene,
                                                  const v1::SessionOptions& options) {
  ASSIGN_OR_RETURN(const v1::Session session, client.Create(scene, options));
  const SessionOwner owner(client, session.id());
  RETURN_IF_ERROR(client.Run(owner.id()).status());
  v1::StreamFramesRequest request;
  request.set_session(owner.id());
  request.set_headers_only(true);
  const std::unique_ptr<FrameStream> stream = client.Frames(request);
  for (std::vector<uint64_t> hashes;;) {
    ASSIGN_OR_RETURN(const std::optional<Frame> frame, stream->Next());
    if (!frame) return hashes;
    hashes.push_back(frame->header.hash());
  }
}

// Returns how many trials failed.
int CompareTrials(const Client& client, const SceneFile& scene) {
  int failures = 0;
  std::vector<uint64_t> reference;
  for (const v1::SessionOptions& options : Trials(client.info())) {
    const auto hashes = FrameHashes(client, scene, options);
    if (reference.empty() && hashes.ok()) reference = *hashes;
    const bool same = hashes.ok() && !reference.empty() && *hashes == reference;
    failures += same ? 0 : 1;
    std::cout << absl::StrFormat("%-6s %-8s %-44s %s", same ? "ok" : "FAILED", scene.scene().name(),
                                 Describe(options),
                                 !hashes.ok() ? std::string(hashes.status().message())
                                 : same       ? HashText(reference.back())
                                              : "gives other bits than the first")
              << std::endl;
  }
  return failures;
}

}  // namespace

absl::Status SelftestCommand(ServerChoice server) {
  if (server.devices.empty()) server.devices = {"auto", "strict:0", "strict:1"};
  server.devices.emplace_back("cpu");
  ASSIGN_OR_RETURN(const Connection connection, Connection::Open(server));
  const Client& client = connection.client;
  const auto upload = [&](const std::string& bytes) { return client.Upload(bytes); };
  ASSIGN_OR_RETURN(const std::vector<v1::Scene> checks, wire::LoadConformanceScenes(upload));
  int failures = client.info().device_faults_size();
  for (const std::string& fault : client.info().device_faults()) {
    std::cout << "FAILED " << fault << '\n';
  }
  for (const v1::Scene& check : checks) {
    ASSIGN_OR_RETURN(const SceneFile scene, SceneFile::Parse(ToSceneJson(check), "selftest"));
    failures += CompareTrials(client, scene);
  }
  if (failures > 0) return absl::InternalError(absl::StrFormat("%d checks failed", failures));
  const bool has_gpu = std::ranges::any_of(
      client.info().devices(), [](const std::string& name) { return name.starts_with("cuda"); });
  std::cout << "All devices give the same bits." << (has_gpu ? "" : " No GPU was among them.")
            << '\n';
  return absl::OkStatus();
}

}  // namespace spindrift::client
