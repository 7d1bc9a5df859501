// Applies a take's edits to its colliders.
#pragma once

#include <deque>
#include <set>

#include <absl/synchronization/mutex.h>

#include "gpu/model/model.h"
#include "server/scene/load_asset.h"

namespace spindrift::server {

// The shapes that edits have given colliders, for all the revisions of a take. A client may send
// one for every frame, so only the latest few are kept. Thread-safe.
class ShapeCache {
 public:
  struct Entry {
    Collider collider;
    // Whether the collider deforms from its previous shape, as opposed to being swapped.
    bool is_gradual;
  };

  std::optional<Entry> Find(uint64_t shape_id) const;
  bool WasEverAdded(uint64_t shape_id) const;
  void Add(const Entry& entry, size_t limit);

 private:
  mutable absl::Mutex mutex_;
  std::deque<Entry> entries_ ABSL_GUARDED_BY(mutex_);
  std::set<uint64_t> added_ids_ ABSL_GUARDED_BY(mutex_);
};

// Edits must be applied in the order in which they act. A shape is compiled only when it is needed.
class ColliderEdits {
 public:
  // The arguments and the edits must outlive this object.
  ColliderEdits(const v1::Scene& scene, const Model& base, const AssetStore& assets,
                ShapeCache& cache);

  // Applies a `move` or a `replace`. `edit_path` is used in errors.
  absl::Status Apply(const v1::Edit& edit, int collider, const wire::ScenePath& edit_path);
  // Checks that the collider's latest shape compiles.
  absl::Status CheckShape(int collider);
  // Writes the edited colliders to `model`, a copy of the base that will step on from `frame`.
  absl::Status Finish(int32_t frame, Model& model);

 private:
  struct History {
    Motion motion;
    // The latest edit with a shape, its path, and the collider's scale at its time.
    const v1::Edit* reshaping = nullptr;
    wire::ScenePath edit_path;
    Vec3d scale = {};
    // The shape that the latest one may deform from. Null if the edit also had a transform.
    const v1::Shape* before = nullptr;
  };

  uint64_t ShapeIdOf(int collider) const;
  absl::StatusOr<ShapeCache::Entry> Reshaped(int collider);
  absl::StatusOr<Shape> CompileLatest(const History& history) const;

  const v1::Scene& scene_;
  const Model& base_;
  const AssetStore& assets_;
  ShapeCache& cache_;
  std::vector<History> histories_;
};

}  // namespace spindrift::server
