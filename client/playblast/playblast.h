// Draws frames without a display or a GPU. A picture depends on the frame alone, so it too is the
// same on any partitions and after a resume.
#pragma once

#include <span>
#include <vector>

#include "client/playblast/picture.h"
#include "client/rpc/frame.h"
#include "spindrift/v1/scene.pb.h"
#include "spindrift/v1/stage.pb.h"

namespace spindrift::client {

class Playblast {
 public:
  Playblast(v1::Scene scene, std::vector<v1::StagePiece> stage, const Resolution& size)
      : scene_(std::move(scene)), stage_(std::move(stage)), size_(size) {}

  // Of two of `particles` at the same depth, the earlier shows.
  absl::StatusOr<Picture> Draw(const Frame& frame, std::span<const uint32_t> particles) const;

 private:
  v1::Scene scene_;
  std::vector<v1::StagePiece> stage_;
  Resolution size_;
};

}  // namespace spindrift::client
