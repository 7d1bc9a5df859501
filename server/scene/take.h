// A scene with its edits, which together determine a session's frames. Immutable, so thread-safe.
//
// The model for a frame depends only on the edits before that frame. A live session, which learns
// of edits one by one, therefore steps through the same models as a batch run that has them all.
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
  // The number of particles that all its edits add.
  int64_t added_particles() const;

  bool HasEditsAt(int32_t frame) const;
  // Returns the model for the steps from the previous frame to `frame`.
  absl::StatusOr<std::shared_ptr<const Model>> ModelFor(int32_t frame) const;

  // Returns the next revision. Edits that name no frame get `now`.
  absl::StatusOr<std::shared_ptr<const Take>> Edited(const v1::EditSessionRequest& request,
                                                     int32_t now) const;
  // Returns the first frame at which the two takes have different edits. Up to and including that
  // frame, they give the same frames.
  std::optional<int32_t> FirstDifference(const Take& other) const;

 private:
  struct OrderedEdit {
    const v1::Edit* edit;
    wire::EditTarget target;
    // The edit's index in the scene's list.
    int index = 0;
    int64_t added_particles = 0;
  };

  Take(v1::Scene scene, std::shared_ptr<const Model> base, const AssetStore& assets)
      : scene_(std::move(scene)), base_(std::move(base)), assets_(assets) {}
  // Checks the edits and sorts them. Anything that `earlier` has checked is not read again.
  absl::Status ReadEdits(const Take* earlier);
  // Returns the error for the first edit at `frame` after which the values do not compile.
  absl::Status FindInvalidValue(int32_t frame) const;
  absl::StatusOr<ParticleBatch> BatchOf(const OrderedEdit& entry) const;
  v1::Scene WithoutEdits() const;

  v1::Scene scene_;
  std::shared_ptr<const Model> base_;
  const AssetStore& assets_;
  std::shared_ptr<ShapeCache> shapes_ = std::make_shared<ShapeCache>();
  int64_t revision_ = 0;
  // The edits, in the order in which they act.
  std::vector<OrderedEdit> edits_;
};

}  // namespace spindrift::server
