#include "server/scene/take.h"

#include <algorithm>
#include <numeric>

#include <absl/strings/str_cat.h>

#include "proto/rpc/protocol.h"
#include "proto/scene/scene_rules.h"
#include "proto/scene/timeline.h"
#include "server/scene/compile_scene.h"
#include "server/scene/compile_shape.h"

namespace spindrift::server {
namespace {

using wire::ScenePath;

bool SameTarget(const v1::Edit& a, const v1::Edit& b) {
  return a.set() == b.set() && a.move() == b.move();
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Take>> Take::Create(v1::Scene scene,
                                                         std::shared_ptr<const Model> base,
                                                         int64_t revision) {
  const ScenePath list = ScenePath{}.Field("edits");
  if (scene.edits_size() > wire::kMostEdits) {
    return list.Error(absl::StrCat("has more than the limit of ", wire::kMostEdits, " entries"));
  }
  std::shared_ptr<Take> take(new Take);
  take->scene_ = std::move(scene);
  take->base_ = std::move(base);
  take->revision_ = revision;
  const auto& edits = take->scene_.edits();
  std::vector<int> order(edits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int i) { return edits[i].frame(); });

  v1::Scene values = take->WithoutEdits();
  Model model = *take->base_;
  for (const int i : order) {
    ASSIGN_OR_RETURN(wire::EditTarget target, wire::ApplyEdit(edits[i], list.Element(i), values));
    if (const absl::Status compiled = CompileValues(values, model); !compiled.ok()) {
      return list.Element(i).Field("to").Error(
          absl::StrCat("is not allowed: ", compiled.message()));
    }
    take->steps_.push_back({&edits[i], std::move(target)});
  }
  return take;
}

v1::Scene Take::WithoutEdits() const {
  v1::Scene scene = scene_;
  scene.clear_edits();
  return scene;
}

bool Take::HasEditsAt(int32_t frame) const {
  return std::ranges::binary_search(steps_, frame, {},
                                    [](const Step& step) { return step.edit->frame(); });
}

std::shared_ptr<const Model> Take::ModelFor(int32_t frame) const {
  if (steps_.empty() || steps_[0].edit->frame() >= frame) return base_;
  v1::Scene values = WithoutEdits();
  auto model = std::make_shared<Model>(*base_);
  // Create has tried all of this, so none of it fails.
  for (const auto& [edit, target] : steps_) {
    if (edit->frame() >= frame) break;
    if (target.collider < 0) {
      wire::ApplyEdit(*edit, {}, values).IgnoreError();
      continue;
    }
    model->colliders[target.collider].Drag(wire::TimeOfFrame(scene_, edit->frame()),
                                           wire::TimeOfFrame(scene_, edit->frame() + edit->over()),
                                           ToVector(edit->to()));
  }
  CompileValues(values, *model).IgnoreError();
  return model;
}

absl::StatusOr<std::shared_ptr<const Take>> Take::Edited(const v1::EditSessionRequest& request,
                                                         int32_t now) const {
  std::vector<Step> steps = steps_;
  for (const v1::Edit& unwanted : request.remove()) {
    std::erase_if(steps, [&](const Step& step) {
      return step.edit->frame() == unwanted.frame() && SameTarget(*step.edit, unwanted);
    });
  }
  v1::Scene scene = WithoutEdits();
  v1::Scene scratch = scene;
  std::vector<v1::Edit> added(request.add().begin(), request.add().end());
  for (v1::Edit& edit : added) {
    if (!edit.has_frame()) edit.set_frame(now);
    const ScenePath place = ScenePath{}.Field("edit");
    RETURN_IF_ERROR(wire::CheckMessage(edit, place));
    ASSIGN_OR_RETURN(const wire::EditTarget target, wire::ApplyEdit(edit, place, scratch));
    std::erase_if(steps, [&](const Step& step) {
      return step.edit->frame() >= edit.frame() && step.target.key == target.key;
    });
    const auto later = std::ranges::find_if(
        steps, [&](const Step& step) { return step.edit->frame() > edit.frame(); });
    steps.insert(later, {&edit, target});
  }
  for (const Step& step : steps) *scene.add_edits() = *step.edit;
  return Create(std::move(scene), base_, revision_ + 1);
}

std::optional<int32_t> Take::FirstDifference(const Take& other) const {
  const auto [own, others] =
      std::mismatch(steps_.begin(), steps_.end(), other.steps_.begin(), other.steps_.end(),
                    [](const Step& a, const Step& b) {
                      return a.edit->SerializeAsString() == b.edit->SerializeAsString();
                    });
  const int32_t frame = std::min(own == steps_.end() ? INT32_MAX : own->edit->frame(),
                                 others == other.steps_.end() ? INT32_MAX : others->edit->frame());
  return frame == INT32_MAX ? std::nullopt : std::optional(frame);
}

}  // namespace spindrift::server
