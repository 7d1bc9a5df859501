// The colliders and instance meshes that a playblast draws besides the particles, at each frame.
#pragma once

#include <functional>
#include <vector>

#include <absl/status/statusor.h>

#include "spindrift/v1/frame.pb.h"
#include "spindrift/v1/stage.pb.h"

namespace spindrift::client {

using Pieces = std::vector<v1::StagePiece>;

class Scenery {
 public:
  // Returns the collider meshes that have changed by a frame, as StreamForms sends them.
  using FetchChangedMeshes = std::function<absl::StatusOr<Pieces>(const v1::FrameHeader&)>;

  Scenery(Pieces stage, FetchChangedMeshes fetch)
      : stage_(std::move(stage)), fetch_(std::move(fetch)) {}

  // The pointers are valid until the next call.
  absl::StatusOr<std::vector<const v1::StagePiece*>> At(const v1::FrameHeader& header) {
    std::map<int32_t, uint64_t> shape_versions;
    for (const v1::ColliderPose& pose : header.colliders()) {
      if (pose.form() != 0) shape_versions[pose.collider()] = pose.form();
    }
    if (shape_versions != shape_versions_) {
      absl::StatusOr<Pieces> fetched = shape_versions.empty() ? Pieces() : fetch_(header);
      if (!fetched.ok()) return fetched.status();
      changed_ = *std::move(fetched);
      shape_versions_ = shape_versions;
    }
    std::vector<const v1::StagePiece*> pieces;
    for (const v1::StagePiece& piece : stage_) {
      if (!shape_versions.contains(piece.collider())) pieces.push_back(&piece);
    }
    for (const v1::StagePiece& piece : changed_) pieces.push_back(&piece);
    return pieces;
  }

 private:
  Pieces stage_, changed_;
  FetchChangedMeshes fetch_;
  // The ColliderPose.form of each collider in `changed_`.
  std::map<int32_t, uint64_t> shape_versions_;
};

}  // namespace spindrift::client
