// A take as the files of a relocatable folder:
//
//   scene.yaml    the scene and its edits
//   meshes/       its meshes, exactly as they were simulated
//   take.json     the release, and the hash of each frame simulated so far
#pragma once

#include <absl/functional/function_ref.h>

#include "server/storage/asset_store.h"
#include "spindrift/v1/frame.pb.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::server {

using PutFile = absl::FunctionRef<absl::Status(const std::string& path, std::string_view bytes)>;

absl::Status ExportTake(v1::Scene scene, const std::vector<v1::FrameHeader>& frames,
                        const AssetStore& assets, PutFile put);

}  // namespace spindrift::server
