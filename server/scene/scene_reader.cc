#include "server/scene/scene_reader.h"

#include <absl/strings/str_cat.h>

#include "gpu/device/interrupt.h"
#include "proto/files/child_process.h"

namespace spindrift::server {

absl::StatusOr<v1::Scene> ReadScene(const std::string& owner, const v1::ReadSceneRequest& request,
                                    AssetStore& assets, int64_t memory_bytes) {
  v1::ReadSceneRequest located = request;
  for (auto& [path, asset] : *located.mutable_files()) {
    ASSIGN_OR_RETURN(asset, assets.Find(asset));
  }
  ASSIGN_OR_RETURN(const auto reader,
                   wire::ChildProcess::Start({wire::SiblingProgram("spindrift"), "read-scene",
                                              std::to_string(memory_bytes)}));
  reader->KillWhen(IsInterrupted);
  // If it has ended early, its exit code says so.
  reader->Write(located.SerializeAsString()).IgnoreError();
  ASSIGN_OR_RETURN(const std::string output, reader->ReadRest(INT32_MAX));
  v1::ReadSceneResult result;
  if (const int code = reader->Wait(); code != 0 || !result.ParseFromString(output)) {
    return absl::InvalidArgumentError(
        absl::StrCat(request.scene(), ": the reader gave up on it or on a mesh, with exit code ",
                     code, "; a file may be damaged or too large"));
  }
  if (!result.error().empty()) return absl::InvalidArgumentError(result.error());
  for (const auto& [hash, bytes] : result.assets()) RETURN_IF_ERROR(assets.Put(owner, hash, bytes));
  return std::move(*result.mutable_scene());
}

}  // namespace spindrift::server
