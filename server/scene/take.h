// A scene with its edits: all that decides a session's frames. Immutable, so thread-safe.
//
// The model for a frame is made from the edits before that frame alone. So a live session, which
// learns of edits one by one, steps through the same models as a batch run that has them all.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "gpu/model/model.h"
#include "proto/scene/edits.h"
#include "server/scene/collider_edits.h"
#include "spindrift/v1/service.pb.h"

namespace spindrift::server {

class Take {
 public:
  // `base` is the scene's model without its edits. `assets` must outlive the take.
  static absl::StatusOr<std::shared_ptr<const Take>> Create(v1::Scene scene,
                                                            std::shared_ptr<const Model> base,
                                                            const AssetStore& assets,
                                                            int64_t revision = 0);

  const v1::Scene& scene() const { return scene_; }
  const Model& base() const { return *base_; }
  int64_t revision() const { return revision_; }
  // By all its edits.
  int64_t added_particles() const;

  bool HasEditsAt(int32_t frame) const;
  // The one under which `frame` is reached from the frame before.
  absl::StatusOr<std::shared_ptr<const Model>> ModelFor(int32_t frame) const;

  // The next revision. Edits that have no frame get `now`.
  absl::StatusOr<std::shared_ptr<const Take>> Edited(const v1::EditSessionRequest& request,
                                                     int32_t now) const;
  // The first frame at which the two have different edits. Up to it, their frames are the same.
  std::optional<int32_t> FirstDifference(const Take& other) const;

 private:
  struct Step {
    const v1::Edit* edit;
    wire::EditTarget target;
    // In the scene's list.
    int index = 0;
    int64_t added_particles = 0;
  };

  Take(v1::Scene scene, std::shared_ptr<const Model> base, const AssetStore& assets)
      : scene_(std::move(scene)), base_(std::move(base)), assets_(assets) {}
  // Checks the edits and puts them in order. What `earlier` has checked is not read again.
  absl::Status ReadEdits(const Take* earlier);
  // The error of the first edit at that frame after which the values do not compile.
  absl::Status BlameValue(int32_t frame) const;
  absl::StatusOr<Arrival> ArrivalOf(const Step& step) const;
  v1::Scene WithoutEdits() const;

  v1::Scene scene_;
  std::shared_ptr<const Model> base_;
  const AssetStore& assets_;
  std::shared_ptr<ShapeCache> shapes_ = std::make_shared<ShapeCache>();
  int64_t revision_ = 0;
  // In the order in which they act.
  std::vector<Step> steps_;
};

}  // namespace spindrift::server
