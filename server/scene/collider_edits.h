// What a take's edits make of its colliders.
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
    // Whether it deforms from the shape before.
    bool is_gradual;
  };

  std::optional<Entry> Find(uint64_t edition) const;
  bool HasEverHad(uint64_t edition) const;
  void Add(const Entry& entry, size_t most);

 private:
  mutable absl::Mutex mutex_;
  std::deque<Entry> entries_ ABSL_GUARDED_BY(mutex_);
  std::set<uint64_t> editions_ ABSL_GUARDED_BY(mutex_);
};

// Takes edits in the order in which they act. A shape is compiled only when it is asked for.
class ColliderEdits {
 public:
  // All must outlive this, and so must the edits.
  ColliderEdits(const v1::Scene& scene, const Model& base, const AssetStore& assets,
                ShapeCache& cache);

  // A `move` or a `replace`. `place` is the edit's own.
  absl::Status Apply(const v1::Edit& edit, int collider, const wire::ScenePath& place);
  // Whether the collider's latest shape compiles.
  absl::Status CheckShape(int collider);
  // `model` is a copy of the base, and is about to leave `frame`.
  absl::Status Finish(int32_t frame, Model& model);

 private:
  struct History {
    Motion motion;
    // The latest edit with a shape, its place, and the scale at its moment.
    const v1::Edit* reshaping = nullptr;
    wire::ScenePath place;
    Vec3d scale = {};
    // The shape that it may deform from. Null where it came with a transform.
    const v1::Shape* before = nullptr;
  };

  uint64_t EditionOf(int collider) const;
  absl::StatusOr<ShapeCache::Entry> Reshaped(int collider);
  absl::StatusOr<Shape> CompileLatest(const History& history) const;

  const v1::Scene& scene_;
  const Model& base_;
  const AssetStore& assets_;
  ShapeCache& cache_;
  std::vector<History> histories_;
};

}  // namespace spindrift::server
