#include "proto/scene/conformance.h"

#include <map>

#include <absl/strings/str_replace.h>
#include <google/protobuf/text_format.h>

#include "status_macros.h"

namespace spindrift::wire {
namespace {

// The scenes are in protobuf's text format. FUNNEL and BENT are placeholders for the assets of two
// keyframes of one mesh.
constexpr const char* kScenes[] = {
    R"(
name: "splash" frames: 5 spacing: 0.03 solver {fluid: dfsph}
objects {name: "water" shape {box {min: [-0.3, 0, -0.1] max: [-0.06, 0.3, 0.11]}} fluid {}}
objects {
  name: "oil" shape {sphere {center: [0.15, 0.2, 0] radius: 0.08}} velocity: [-1, -1, 0]
  fluid {density: 800 viscosity: 20}
}
colliders {shape {box {min: [-0.3, 0, -0.1] max: [0.3, 0.6, 0.11]}} container: true}
colliders {shape {cone {center: [0, 0.05, 0] radius: 0.06 height: 0.1}} restitution: 0.5}
colliders {shape {capsule {center: [0.15, 0.04, 0] radius: 0.03 height: 0.1 axis: [0, 0, 1]}}}
)",
    R"(
name: "funnel" frames: 5 spacing: 0.03
objects {name: "water" shape {cylinder {center: [200, 0.25, 0] radius: 0.14 height: 0.3}} fluid {}}
colliders {
  shape {mesh {asset: "FUNNEL"}}
  transform {translate: [200, 0, 0] keys {time: 0 rotate: [0, 0, 0]} keys {time: 1 rotate: [20, 90, 0]}}
}
colliders {shape {plane {point: [0, -0.05, 0]}}}
)",
    R"scene(
name: "effects" frames: 6 spacing: 0.03
attributes {name: "heat" initial: "random()" update: "heat * exp(-dt) + noise(position)"}
objects {name: "water" shape {sphere {center: [0, 0.3, 0] radius: 0.12}} velocity: [0, -2, 0] fluid {}}
objects {name: "foam" particles {}}
objects {name: "chips" particles {restitution: 0.5 spin: "[90, 0, 400]"}}
emitters {into: "chips" point {position: [0, 0.4, 0]} rate: 1000 speed: 3 lifetime: 0.15}
whitewater {into: "foam"}
fields {turbulence {size: 0.2} region {hull {asset: "FUNNEL"}}}
fields {flock {radius: 0.1} objects: "chips"}
colliders {shape {mesh {asset: "FUNNEL" later_assets: ["BENT", "FUNNEL"]}} events {}}
colliders {shape {plane {point: [0.2, 0, 0] normal: [-1, 0, 0]}} on_contact: stick}
colliders {shape {plane {point: [-0.2, 0, 0] normal: [1, 0, 0]}} on_contact: kill}
edits {frame: 3 replace: "1" shape {sphere {center: [0.05, 0.2, 0] radius: 0.04}}}
)scene",
    R"(
name: "solids" frames: 4 spacing: 0.04 wind: [1, 0, 0] solver {fluid: pbf substeps: 24 iterations: 2}
objects {name: "water" shape {sphere {center: [0, 0.25, 0] radius: 0.09}} fluid {surface_tension: 1}}
objects {name: "sand" shape {sphere {center: [0.1, 0.4, 0] radius: 0.07}} velocity: [0, -2, 0] grains {}}
objects {name: "brick" shape {sphere {center: [-0.2, 0.2, 0] radius: 0.07}} shape_matched {}}
objects {name: "clay" shape {sphere {center: [0, 0.2, 0.2] radius: 0.07}} shape_matched {stiffness: 1e4 yield: 0.01}}
objects {name: "ball" shape {sphere {center: [0, 0.2, -0.2] radius: 0.07}} cloth {pressure: 50 stretch: 50}}
objects {
  name: "sheet" shape {sheet {origin: [-0.3, 0.1, -0.3] u: [0.6, 0, 0] v: [0, 0, 0.6]}}
  cloth {density: 5 tear: 0.1}
  pins {shape {plane {point: [-0.29, 0, 0] normal: [1, 0, 0]}}}
}
objects {
  name: "rope" shape {line {from: [0.2, 0.3, -0.2] to: [0.2, 0.3, 0.2]}} rope {}
  pins {shape {sphere {center: [0.2, 0.3, -0.2] radius: 0.01}}}
}
colliders {shape {plane {point: [0, 0.05, 0]}}}
)",
    R"(
name: "thick" frames: 2 spacing: 0.04 solver {substeps: 24}
objects {
  name: "syrup" shape {box {min: [0, 0, 0] max: [0.24, 0.16, 0.16]}}
  fluid {viscosity: 20 shear_thinning {rate: 1} surface_tension: 1 adhesion: 1 vorticity: 1}
}
objects {name: "clay" shape {sphere {center: [0.1, 0.22, 0.08] radius: 0.07}} shape_matched {}}
colliders {shape {plane {}}}
)",
    R"(
name: "planar" planar: true frames: 4 spacing: 0.03 solver {fluid: wcsph substeps: 24}
objects {name: "water" shape {box {min: [0, 0, -1] max: [0.6, 0.1, 1]}} fluid {}}
objects {
  name: "tiles" shape {sheet {origin: [0.1, 0.13, 0] u: [0.2, 0.02, 0] v: [0, 0.1, 0]}}
  copies {count: [2, 3, 1] step: [0.21, 0.11, 0]} quads {density: 20}
}
colliders {shape {plane {}}}
)",
    R"scene(
name: "rigid" frames: 6 spacing: 0.04 solver {substeps: 12}
objects {name: "water" shape {sphere {center: [0, 0.45, 0] radius: 0.09}} velocity: [0, -1, 0] fluid {}}
objects {
  name: "boxes" shape {box {min: [0, 0.25, 0] max: [0.1, 0.33, 0.1]}}
  copies {count: [3, 2, 1] step: [-0.1, 0.08, 0]} rigid {events {}}
}
objects {
  name: "gem" shape {hull {asset: "FUNNEL"}} transform {scale: 0.2 translate: [0, 0.2, -0.1]}
  rigid {spin: "[0, 90, 400]"}
}
objects {name: "grit" shape {sphere {center: [-0.1, 0.46, 0.05] radius: 0.05}} velocity: [0, -1, 0] grains {}}
objects {name: "cans" shape {cylinder {radius: 0.04 height: 0.1}} rigid {restitution: 0.3}}
emitters {into: "cans" point {position: [0, 0.4, 0.2]} rate: 20 lifetime: 0.12}
joints {bodies: "boxes.0" hinge {anchor: [0, 0.3, 0] axis: [0, 0, 1] motor {target: "90 * time"}} break_force: 40}
contact_rules {objects: "boxes" friction: "abs(normal.y)"}
body_rules {objects: "gem" force: "[mass, 0, 0]"}
colliders {shape {mesh {asset: "FUNNEL"}}}
)scene"};

// An open pyramid that stands on its tip.
std::string FunnelMesh(double tip) {
  v1::TriangleMesh mesh;
  for (const double value : {tip, 0., 0., .3, .3, .3, -.3, .3, .3, -.3, .3, -.3, .3, .3, -.3}) {
    mesh.add_vertices(value);
  }
  for (const uint32_t vertex : {0, 1, 2, 0, 2, 3, 0, 3, 4, 0, 4, 1}) mesh.add_triangles(vertex);
  return mesh.SerializeAsString();
}

}  // namespace

absl::StatusOr<std::vector<v1::Scene>> LoadConformanceScenes(
    absl::FunctionRef<absl::StatusOr<std::string>(const std::string& bytes)> add_asset) {
  std::map<std::string, std::string> assets;
  for (const auto& [placeholder, tip] : {std::pair("FUNNEL", 0.0), std::pair("BENT", 0.05)}) {
    ASSIGN_OR_RETURN(assets[placeholder], add_asset(FunnelMesh(tip)));
  }
  std::vector<v1::Scene> scenes;
  for (const char* text : kScenes) {
    if (!google::protobuf::TextFormat::ParseFromString(absl::StrReplaceAll(text, assets),
                                                       &scenes.emplace_back()))
      return absl::UnknownError("a built-in scene cannot be read");
  }
  return scenes;
}

}  // namespace spindrift::wire
