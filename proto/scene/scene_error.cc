#include "proto/scene/scene_error.h"

#include <absl/strings/cord.h>
#include <absl/strings/str_cat.h>

namespace spindrift::wire {
namespace {

constexpr const char* kPayload = "spindrift/scene-path";

}  // namespace

ScenePath ScenePath::Field(const std::string& field) const {
  if (indexed.empty()) return {field, field};
  return {indexed + "." + field, named + "." + field};
}

ScenePath ScenePath::Element(int index, const std::string& name) const {
  return {absl::StrCat(indexed, "[", index, "]"),
          name.empty() ? absl::StrCat(named, ".", index) : absl::StrCat(named, ".", name)};
}

absl::Status ScenePath::Error(const std::string& problem) const {
  return WithScenePath(
      absl::InvalidArgumentError((named.empty() ? "the scene" : named) + " " + problem),
      indexed.empty() ? "." : indexed);
}

absl::Status WithScenePath(absl::Status status, const std::string& indexed) {
  status.SetPayload(kPayload, absl::Cord(indexed));
  return status;
}

std::string ScenePathOf(const absl::Status& status) {
  return std::string(status.GetPayload(kPayload).value_or(absl::Cord()));
}

}  // namespace spindrift::wire
