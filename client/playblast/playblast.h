// Draws frames without a display or a GPU. A picture depends only on its frame, so it is the same
// for any partitioning and after a resume.
#pragma once

#include <span>
#include <vector>

#include "client/playblast/picture.h"
#include "client/playblast/scenery.h"
#include "client/rpc/frame.h"
#include "client/rpc/surface.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::client {

class Playblast {
 public:
  Playblast(v1::Scene scene, Scenery scenery, const Resolution& size)
      : scene_(std::move(scene)), scenery_(std::move(scenery)), size_(size) {}

  // If two of `particles` have the same depth, the earlier one shows. An object that has a surface
  // is drawn as that surface.
  absl::StatusOr<Picture> Draw(const Frame& frame, std::span<const uint32_t> particles,
                               std::span<const Surface> surfaces);

 private:
  v1::Scene scene_;
  Scenery scenery_;
  Resolution size_;
};

}  // namespace spindrift::client
