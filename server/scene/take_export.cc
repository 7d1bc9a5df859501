#include "server/scene/take_export.h"

#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "proto/rpc/protocol.h"
#include "proto/scene/edits.h"
#include "proto/scene/scene_walk.h"
#include "server/scene/asset_files.h"
#include "server/scene/load_asset.h"
#include "server/scene/scene_text.h"

namespace spindrift::server {
namespace {

// Writes each asset once, and points the scene at the files.
class AssetExport {
 public:
  AssetExport(const AssetStore& assets, PutFile put) : assets_(assets), put_(put) {}

  absl::Status Visit(google::protobuf::Message& message) {
    if (auto* mesh = dynamic_cast<v1::MeshShape*>(&message)) return Export(*mesh);
    if (auto* ragdoll = dynamic_cast<v1::Ragdoll*>(&message)) return Export(*ragdoll);
    if (auto* samples = dynamic_cast<v1::Samples*>(&message);
        samples != nullptr && samples->has_asset()) {
      return ExportOne(*samples, "samples", ".npy", [&]() -> absl::StatusOr<std::string> {
        ASSIGN_OR_RETURN(const v1::FloatArray array, LoadFloats(*samples, assets_, {}));
        return ToNpy(array);
      });
    }
    if (auto* list = dynamic_cast<v1::ParticleList*>(&message);
        list != nullptr && list->has_asset()) {
      return ExportOne(*list, "particles", ".ply", [&]() -> absl::StatusOr<std::string> {
        ASSIGN_OR_RETURN(const v1::ParticleList values, LoadParticles(*list, assets_, {}));
        return ToPly(values);
      });
    }
    return absl::OkStatus();
  }

 private:
  // Returns a name that is safe on any file system, and unique even on one that ignores case.
  std::string NewStem(const std::string& folder, const std::string& original) {
    std::string stem = std::filesystem::path(original).stem().string().substr(0, 64);
    for (char& c : stem) c = absl::ascii_isalnum(c) || c == '-' ? absl::ascii_tolower(c) : '_';
    if (stem.empty()) stem = folder == "meshes" ? "mesh" : folder;
    const int copy = ++copies_[folder + "/" + stem];
    return absl::StrCat(folder, "/", stem, copy > 1 ? absl::StrCat(".", copy) : "");
  }

  template <class Reference>
  absl::Status ExportOne(Reference& reference, const std::string& folder, const char* extension,
                         absl::FunctionRef<absl::StatusOr<std::string>()> make) {
    std::string& path = paths_[folder + reference.asset()];
    if (path.empty()) {
      path = NewStem(folder, reference.file()) + extension;
      ASSIGN_OR_RETURN(const std::string bytes, make());
      RETURN_IF_ERROR(put_(path, bytes));
    }
    reference.Clear();
    reference.set_file(path);
    return absl::OkStatus();
  }

  absl::Status Export(v1::Ragdoll& ragdoll) {
    v1::Ragdoll reference = ragdoll;
    RETURN_IF_ERROR(
        ExportOne(reference, "skeletons", ".skeleton", [&]() -> absl::StatusOr<std::string> {
          v1::Skeleton skeleton;
          RETURN_IF_ERROR(ParseAsset(ragdoll.asset(), assets_, {}, skeleton));
          return skeleton.SerializeAsString();
        }));
    ragdoll.clear_asset();
    ragdoll.clear_animation();
    ragdoll.set_file(reference.file());
    return absl::OkStatus();
  }

  absl::Status Export(v1::MeshShape& shape) {
    if (shape.later_assets().empty()) {
      return ExportOne(shape, "meshes", ".ply", [&]() -> absl::StatusOr<std::string> {
        ASSIGN_OR_RETURN(const IndexedMesh mesh, LoadStillMesh(shape, assets_, {}));
        return ToPly(mesh);
      });
    }
    const std::string stem = NewStem("meshes", shape.has_file() ? shape.file() : "");
    ASSIGN_OR_RETURN(MeshAsset asset, MeshAsset::Load(shape, assets_, {}));
    for (int key = 0; key <= shape.later_assets_size(); ++key) {
      if (key > 0) {
        ASSIGN_OR_RETURN(asset.mesh.vertices,
                         asset.LoadLater(shape.later_assets(key - 1), key, assets_, {}));
      }
      RETURN_IF_ERROR(put_(absl::StrFormat("%s.key%04d.ply", stem, key), ToPly(asset.mesh)));
    }
    shape.Clear();
    shape.set_files(stem + ".key####.ply");
    shape.set_first(0);
    return absl::OkStatus();
  }

  const AssetStore& assets_;
  PutFile put_;
  std::map<std::string, std::string> paths_;
  std::map<std::string, int> copies_;
};

std::string Heading(const v1::Scene& scene) {
  std::string text = absl::StrFormat(
      "# A take of format 2, from Spindrift %s. That release gives its frames again, bit for "
      "bit:\n"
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
      "{\n  \"version\": 2,\n  \"release\": \"%s\",\n  \"draft\": %s,\n  \"frames\": [%s\n  ]\n}\n",
      wire::kRelease, wire::DraftReason(scene).empty() ? "false" : "true",
      absl::StrJoin(frames, ",", line));
}

}  // namespace

absl::Status ExportTake(v1::Scene scene, const std::vector<v1::FrameHeader>& frames,
                        const AssetStore& assets, PutFile put) {
  AssetExport files(assets, put);
  RETURN_IF_ERROR(
      wire::ForEachMessage(scene, [&](google::protobuf::Message& message, const wire::ScenePath&) {
        return files.Visit(message);
      }));
  scene.set_version(scene.version());
  RETURN_IF_ERROR(put("take.json", Record(scene, frames)));
  return put("scene.yaml", Heading(scene) + ToYaml(scene));
}

}  // namespace spindrift::server
