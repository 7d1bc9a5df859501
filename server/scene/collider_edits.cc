#include "server/scene/collider_edits.h"

#include <absl/strings/str_format.h>

#include "server/hash/sha256.h"
#include "server/scene/compile_mesh.h"
#include "server/scene/compile_scene.h"
#include "server/scene/compile_shape.h"

namespace spindrift::server {

namespace {

using wire::ScenePath;

// Returns the mesh of the later depth image with each pixel at its position in the earlier one. A
// pixel that moved very far probably shows another object, so it starts where it ends.
IndexedMesh DepthMorphStart(const IndexedMesh& before, IndexedMesh after, const Vec3d& eye) {
  const size_t pixels = after.vertices.size() / 2;
  for (size_t i = 0; i < pixels && before.vertices.size() == after.vertices.size(); ++i) {
    if (Length(before.vertices[i] - after.vertices[i]) > Length(after.vertices[i] - eye) / 4)
      continue;
    for (const size_t side : {i, pixels + i}) after.vertices[side] = before.vertices[side];
  }
  return after;
}

}  // namespace

std::optional<ShapeCache::Entry> ShapeCache::Find(uint64_t shape_id) const {
  const absl::MutexLock lock(&mutex_);
  for (const Entry& entry : entries_) {
    if (entry.collider.shape_id() == shape_id) return entry;
  }
  return std::nullopt;
}

bool ShapeCache::WasEverAdded(uint64_t shape_id) const {
  const absl::MutexLock lock(&mutex_);
  return added_ids_.contains(shape_id);
}

void ShapeCache::Add(const Entry& entry, size_t limit) {
  const absl::MutexLock lock(&mutex_);
  added_ids_.insert(entry.collider.shape_id());
  entries_.push_back(entry);
  if (entries_.size() > limit) entries_.pop_front();
}

ColliderEdits::ColliderEdits(const v1::Scene& scene, const Model& base, const AssetStore& assets,
                             ShapeCache& cache)
    : scene_(scene), base_(base), assets_(assets), cache_(cache) {
  for (const Collider& collider : base.colliders) histories_.push_back({collider.shape().motion()});
}

absl::Status ColliderEdits::Apply(const v1::Edit& edit, int collider, const ScenePath& edit_path) {
  History& history = histories_[collider];
  const double from = wire::TimeOfFrame(scene_, edit.frame());
  const double to = wire::TimeOfFrame(scene_, edit.frame() + edit.over());
  if (edit.has_move()) history.motion.Drag(from, to, ToVector(edit.to()));
  if (edit.has_transform()) {
    ASSIGN_OR_RETURN(Motion next,
                     CompileMotion(scene_, edit.transform(), edit_path.Field("transform")));
    if (!edit.has_shape() &&
        Smallest(Times(next.scale.At(to), history.motion.scale.At(from))) < 0) {
      return edit_path.Field("transform")
          .Error("must not change the sign of the scale, which would take it through zero");
    }
    next.offset = history.motion.offset;
    history.motion = edit.has_shape() ? next : history.motion.BlendTo(next, from, to);
  }
  if (!edit.has_shape()) return absl::OkStatus();
  if (!edit.shape().mesh().later_assets().empty()) {
    return edit_path.Field("shape").Error(
        "must not be animated in an edit; replace it at each frame");
  }
  // An earlier shape at the same frame is never visible, so nothing deforms from it.
  if (history.reshaping == nullptr) {
    history.before = &scene_.colliders(collider).shape();
  } else if (history.reshaping->frame() != edit.frame()) {
    history.before = &history.reshaping->shape();
  }
  if (edit.has_transform()) history.before = nullptr;
  history.reshaping = &edit;
  history.edit_path = edit_path;
  history.scale = history.motion.scale.At(from);
  return absl::OkStatus();
}

uint64_t ColliderEdits::ShapeIdOf(int collider) const {
  const History& history = histories_[collider];
  const std::string hash =
      Sha256()
          .Add(absl::StrFormat("%d %a %a %a ", collider, history.scale.x, history.scale.y,
                               history.scale.z))
          .Add(history.reshaping->SerializeAsString())
          .Add(history.before != nullptr ? history.before->SerializeAsString() : "")
          .Finish();
  return std::stoull(hash.substr(0, 15), nullptr, 16) | uint64_t{1} << 62;
}

absl::Status ColliderEdits::CheckShape(int collider) {
  return cache_.WasEverAdded(ShapeIdOf(collider)) ? absl::OkStatus() : Reshaped(collider).status();
}

absl::StatusOr<Shape> ColliderEdits::CompileLatest(const History& history) const {
  const v1::Shape& shape = history.reshaping->shape();
  const ScenePath path = history.edit_path.Field("shape");
  const Motion scaled{.scale = {{{0, history.scale}}}};
  Deformation::Keys keys{wire::TimeOfFrame(scene_, history.reshaping->frame()),
                         wire::FrameSeconds(scene_)};
  if (history.before != nullptr && history.before->has_mesh() &&
      history.before->mesh().later_assets().empty() && shape.has_mesh()) {
    ASSIGN_OR_RETURN(IndexedMesh before, LoadStillMesh(history.before->mesh(), assets_, path));
    ASSIGN_OR_RETURN(const IndexedMesh after,
                     LoadStillMesh(shape.mesh(), assets_, path.Field("mesh")));
    if (before.faces == after.faces) {
      keys.displacements = {ShiftsBetween(before.vertices, after.vertices)};
      return Shape(std::move(before), scaled, std::move(keys));
    }
  }
  if (history.before != nullptr && history.before->has_depth_image() && shape.has_depth_image()) {
    ASSIGN_OR_RETURN(const Shape before,
                     CompileShape(scene_, *history.before, Motion{}, assets_, path));
    ASSIGN_OR_RETURN(const Shape after, CompileShape(scene_, shape, Motion{}, assets_, path));
    IndexedMesh start = DepthMorphStart(before.mesh()->source(), after.mesh()->source(),
                                        ToVector(shape.depth_image().camera().position()));
    keys.displacements = {ShiftsBetween(start.vertices, after.mesh()->source().vertices)};
    return Shape(std::move(start), scaled, std::move(keys));
  }
  return CompileShape(scene_, shape, scaled, assets_, path);
}

absl::StatusOr<ShapeCache::Entry> ColliderEdits::Reshaped(int collider) {
  const uint64_t shape_id = ShapeIdOf(collider);
  if (std::optional<ShapeCache::Entry> kept = cache_.Find(shape_id)) return *std::move(kept);
  ASSIGN_OR_RETURN(Shape shape, CompileLatest(histories_[collider]));
  const bool is_gradual =
      shape.deformation() != nullptr && histories_[collider].reshaping->shape().has_mesh();
  ShapeCache::Entry entry{MakeCollider(scene_, collider, std::move(shape)), is_gradual};
  entry.collider.set_shape_id(shape_id);
  cache_.Add(entry, 2 * base_.colliders.size() + 1);
  return entry;
}

absl::Status ColliderEdits::Finish(int32_t frame, Model& model) {
  for (int i = 0; i < std::ssize(histories_); ++i) {
    if (const v1::Edit* edit = histories_[i].reshaping) {
      ASSIGN_OR_RETURN(const ShapeCache::Entry entry, Reshaped(i));
      model.colliders[i] = entry.collider;
      if (edit->frame() == frame && !entry.is_gradual) model.frame_edits.reshaped.push_back(i);
    }
    model.colliders[i].SetMotion(histories_[i].motion);
  }
  return absl::OkStatus();
}

}  // namespace spindrift::server
