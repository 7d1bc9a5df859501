#include "server/scene/take_export.h"

#include <map>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "proto/rpc/protocol.h"
#include "proto/scene/edits.h"
#include "proto/scene/scene_text.h"
#include "server/scene/compile_shape.h"

namespace spindrift::server {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

void FindMeshes(Message& message, std::vector<v1::MeshShape*>& meshes) {
  if (auto* mesh = dynamic_cast<v1::MeshShape*>(&message)) return meshes.push_back(mesh);
  const auto& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) FindMeshes(*reflection.MutableMessage(&message, field), meshes);
    for (int i = 0; field->is_repeated() && i < reflection.FieldSize(message, field); ++i) {
      FindMeshes(*reflection.MutableRepeatedMessage(&message, field, i), meshes);
    }
  }
}

// Safe on any file system, and new even on one that ignores case.
std::string NewMeshPath(const std::string& original, std::set<std::string>& taken) {
  std::string stem = std::filesystem::path(original).stem().string().substr(0, 64);
  for (char& c : stem) c = absl::ascii_isalnum(c) || c == '-' ? absl::ascii_tolower(c) : '_';
  if (stem.empty()) stem = "mesh";
  std::string name = stem;
  for (int copy = 2; !taken.insert(name).second; ++copy) name = absl::StrCat(stem, "-", copy);
  return "meshes/" + name + ".ply";
}

// Doubles, so that nothing is rounded.
std::string ToPly(const IndexedMesh& mesh) {
  std::string bytes = absl::StrFormat(
      "ply\nformat binary_little_endian 1.0\nelement vertex %d\nproperty double x\n"
      "property double y\nproperty double z\nelement face %d\n"
      "property list uchar int vertex_indices\nend_header\n",
      mesh.vertices.size(), mesh.faces.size());
  bytes.append(reinterpret_cast<const char*>(mesh.vertices.data()),
               mesh.vertices.size() * sizeof(Vec3d));
  for (const auto& face : mesh.faces) {
    bytes += '\3';
    bytes.append(reinterpret_cast<const char*>(&face), sizeof face);
  }
  return bytes;
}

std::string Heading(const v1::Scene& scene) {
  std::string text = absl::StrFormat(
      "# A take from Spindrift %s. That release gives its frames again, bit for bit:\n"
      "#   spindrift run scene.yaml --out 'frames/####.ply'\n",
      wire::kRelease);
  if (const std::string draft = wire::DraftReason(scene); !draft.empty()) {
    absl::StrAppend(&text, "# DRAFT: ", draft,
                    ".\n# With the settings under draft_of it is final, and moves differently.\n");
  }
  return text;
}

std::string Record(const v1::Scene& scene, const std::vector<v1::FrameHeader>& frames) {
  const auto line = [](std::string* out, const v1::FrameHeader& frame) {
    absl::StrAppendFormat(out, "\n    {\"frame\": %d, \"hash\": \"%016x\"}", frame.frame(),
                          frame.hash());
  };
  return absl::StrFormat(
      "{\n  \"version\": 1,\n  \"release\": \"%s\",\n  \"draft\": %s,\n  \"frames\": [%s\n  ]\n}\n",
      wire::kRelease, wire::DraftReason(scene).empty() ? "false" : "true",
      absl::StrJoin(frames, ",", line));
}

}  // namespace

absl::Status ExportTake(v1::Scene scene, const std::vector<v1::FrameHeader>& frames,
                        const AssetStore& assets, PutFile put) {
  std::vector<v1::MeshShape*> meshes;
  FindMeshes(scene, meshes);
  std::map<std::string, std::string> paths;
  std::set<std::string> names;
  for (v1::MeshShape* shape : meshes) {
    std::string& path = paths[shape->asset()];
    if (path.empty()) {
      path = NewMeshPath(shape->file(), names);
      ASSIGN_OR_RETURN(const IndexedMesh mesh, LoadMesh(*shape, assets, {}));
      RETURN_IF_ERROR(put(path, ToPly(mesh)));
    }
    shape->set_file(path);
    shape->clear_asset();
  }
  scene.set_version(scene.version());
  RETURN_IF_ERROR(put("take.json", Record(scene, frames)));
  return put("scene.yaml", Heading(scene) + wire::ToYaml(scene));
}

}  // namespace spindrift::server
