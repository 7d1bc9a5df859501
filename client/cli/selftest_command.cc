// Runs small scenes on every device, lane count and several partitionings, and compares the bits.
#include <iostream>

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "client/cli/commands.h"
#include "client/job/stats.h"

namespace spindrift::client {
namespace {

// %s and %t are the assets of two forms of a mesh.
constexpr const char* kScenes[] = {
    R"(
name: splash
frames: 5
spacing: 0.03
objects:
  - {name: water, shape: {box: {min: [-0.3, 0, -0.1], max: [-0.06, 0.3, 0.11]}}, fluid: {}}
  - name: oil
    shape: {sphere: {center: [0.15, 0.2, 0], radius: 0.08}}
    velocity: [-1, -1, 0]
    fluid: {density: 800, viscosity: 20}
colliders:
  - {shape: {box: {min: [-0.3, 0, -0.1], max: [0.3, 0.6, 0.11]}}, container: true}
  - {shape: {cone: {center: [0, 0.05, 0], radius: 0.06, height: 0.1}}, restitution: 0.5}
  - {shape: {capsule: {center: [0.15, 0.04, 0], radius: 0.03, height: 0.1, axis: [0, 0, 1]}}}
)",
    R"(
name: funnel
frames: 5
spacing: 0.03
objects:
  - {name: water, shape: {cylinder: {center: [200, 0.25, 0], radius: 0.14, height: 0.3}}, fluid: {}}
colliders:
  - shape: {mesh: {asset: "%s"}}
    transform:
      translate: [200, 0, 0]
      keys: [{time: 0, rotate: [0, 0, 0]}, {time: 1, rotate: [20, 90, 0]}]
  - {shape: {plane: {point: [0, -0.05, 0]}}}
)",
    R"(
name: effects
frames: 6
spacing: 0.03
attributes: [{name: heat, initial: random(), update: heat * exp(-dt) + noise(position)}]
objects:
  - {name: water, shape: {sphere: {center: [0, 0.3, 0], radius: 0.12}}, velocity: [0, -2, 0], fluid: {}}
  - {name: foam, particles: {}}
  - {name: chips, particles: {restitution: 0.5, spin: "[90, 0, 400]"}}
emitters: [{into: chips, point: {position: [0, 0.4, 0]}, rate: 1000, speed: 3, lifetime: 0.15}]
whitewater: [{into: foam}]
fields:
  - {turbulence: {size: 0.2}, region: {hull: {asset: "%s"}}}
  - {flock: {radius: 0.1}, objects: chips}
colliders:
  - {shape: {mesh: {asset: "%s", later_assets: ["%t", "%s"]}}, events: {}}
  - {shape: {plane: {point: [0.2, 0, 0], normal: [-1, 0, 0]}}, on_contact: stick}
  - {shape: {plane: {point: [-0.2, 0, 0], normal: [1, 0, 0]}}, on_contact: kill}
edits: [{frame: 3, replace: "1", shape: {sphere: {center: [0.05, 0.2, 0], radius: 0.04}}}]
)",
    R"(
name: solids
frames: 4
spacing: 0.04
wind: [1, 0, 0]
solver: {fluid: pbf, substeps: 24, iterations: 2}
objects:
  - {name: water, shape: {sphere: {center: [0, 0.25, 0], radius: 0.09}}, fluid: {surface_tension: 1}}
  - {name: sand, shape: {sphere: {center: [0.1, 0.4, 0], radius: 0.07}}, velocity: [0, -2, 0], grains: {}}
  - {name: brick, shape: {sphere: {center: [-0.2, 0.2, 0], radius: 0.07}}, shape_matched: {}}
  - {name: clay, shape: {sphere: {center: [0, 0.2, 0.2], radius: 0.07}}, shape_matched: {stiffness: 1e4, yield: 0.01}}
  - {name: ball, shape: {sphere: {center: [0, 0.2, -0.2], radius: 0.07}}, cloth: {pressure: 50, stretch: 50}}
  - name: sheet
    shape: {sheet: {origin: [-0.3, 0.1, -0.3], u: [0.6, 0, 0], v: [0, 0, 0.6]}}
    cloth: {density: 5, tear: 0.1}
    pins: [{shape: {plane: {point: [-0.29, 0, 0], normal: [1, 0, 0]}}}]
colliders: [{shape: {plane: {point: [0, 0.05, 0]}}}]
)",
    R"(
name: planar
planar: true
frames: 4
spacing: 0.03
solver: {fluid: wcsph, substeps: 24}
objects:
  - {name: water, shape: {box: {min: [0, 0, -1], max: [0.6, 0.1, 1]}}, fluid: {}}
  - name: tiles
    shape: {sheet: {origin: [0.1, 0.13, 0], u: [0.2, 0.02, 0], v: [0, 0.1, 0]}}
    copies: {count: [2, 3, 1], step: [0.21, 0.11, 0]}
    quads: {density: 20}
colliders: [{shape: {plane: {}}}]
)",
    R"(
name: rigid
frames: 6
spacing: 0.04
solver: {substeps: 12}
objects:
  - {name: water, shape: {sphere: {center: [0, 0.45, 0], radius: 0.09}}, velocity: [0, -1, 0], fluid: {}}
  - {name: boxes, shape: {box: {min: [0, 0.25, 0], max: [0.1, 0.33, 0.1]}}, copies: {count: [3, 2, 1], step: [-0.1, 0.08, 0]}, rigid: {events: {}}}
  - {name: gem, shape: {hull: {asset: "%s"}}, transform: {scale: 0.2, translate: [0, 0.2, -0.1]}, rigid: {spin: "[0, 90, 400]"}}
  - {name: cans, shape: {cylinder: {radius: 0.04, height: 0.1}}, rigid: {restitution: 0.3}}
emitters: [{into: cans, point: {position: [0, 0.4, 0.2]}, rate: 20, lifetime: 0.12}]
joints: [{bodies: boxes.0, hinge: {anchor: [0, 0.3, 0], axis: [0, 0, 1], motor: {target: 90 * time}}, break_force: 40}]
contact_rules: [{objects: boxes, friction: abs(normal.y)}]
body_rules: [{objects: gem, force: "[mass, 0, 0]"}]
colliders: [{shape: {mesh: {asset: "%s"}}}]
)"};

// An open pyramid that stands on its tip.
std::string FunnelMesh(double tip) {
  v1::TriangleMesh mesh;
  for (const double value : {tip, 0., 0., .3, .3, .3, -.3, .3, .3, -.3, .3, -.3, .3, .3, -.3}) {
    mesh.add_vertices(value);
  }
  for (const uint32_t vertex : {0, 1, 2, 0, 2, 3, 0, 3, 4, 0, 4, 1}) mesh.add_triangles(vertex);
  return mesh.SerializeAsString();
}

v1::SessionOptions On(const std::vector<std::string>& devices, int partitions, int simd_width = 0) {
  v1::SessionOptions options;
  options.mutable_devices()->Assign(devices.begin(), devices.end());
  options.set_partitions(partitions);
  options.set_simd_width(simd_width);
  return options;
}

// The first is the reference: the cpu, where there is one.
std::vector<v1::SessionOptions> Trials(const v1::ServerInfo& server) {
  std::vector<std::string> devices(server.devices().begin(), server.devices().end());
  std::stable_partition(devices.begin(), devices.end(),
                        [](const std::string& name) { return name == "cpu"; });
  std::vector<v1::SessionOptions> trials;
  for (const std::string& device : devices) {
    if (device == "cpu") {
      for (const int width : server.simd_widths()) trials.push_back(On({device}, 1, width));
    } else {
      trials.push_back(On({device}, 1));
    }
  }
  trials.push_back(On(devices, static_cast<int>(devices.size()) + 2));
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
  ASSIGN_OR_RETURN(const std::string mesh, client.Upload(FunnelMesh(0)));
  ASSIGN_OR_RETURN(const std::string bent, client.Upload(FunnelMesh(0.05)));
  int failures = client.info().device_faults_size();
  for (const std::string& fault : client.info().device_faults()) {
    std::cout << "FAILED " << fault << '\n';
  }
  for (const char* text : kScenes) {
    ASSIGN_OR_RETURN(
        const SceneFile scene,
        SceneFile::Parse(absl::StrReplaceAll(text, {{"%s", mesh}, {"%t", bent}}), "selftest"));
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
