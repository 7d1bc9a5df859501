#include "proto/scene/edits.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "proto/scene/scene_change.h"
#include "proto/scene/scene_rules.h"
#include "proto/scene/solver_choice.h"
#include "spindrift/v1/rules.pb.h"
#include "status_macros.h"

namespace spindrift::wire {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// Follows a path from the scene inwards, one field or element at a time.
struct PathCursor {
  Message* message;
  ScenePath path;
  std::string rest;
  ElementNames& names;

  void Skip(size_t length) { rest.erase(0, std::min(length + 1, rest.size())); }
  std::string Word() const { return rest.substr(0, rest.find('.')); }

  // Steps into the list element that the path names next, and returns its index, or nullopt if
  // there is none. Names may contain dots, so the longest name that matches is chosen.
  std::optional<int> EnterElement(const FieldDescriptor* list) {
    const auto& reflection = *message->GetReflection();
    const int count = reflection.FieldSize(*message, list);
    const auto [named, is_new] = names.try_emplace(path.Field(list->name()).indexed);
    for (int i = 0; is_new && i < count; ++i)
      named->second.emplace(NameOf(reflection.GetRepeatedMessage(*message, list, i)), i);
    int index = 0;
    size_t length = 0;
    for (size_t end = 1; end <= rest.size(); ++end) {
      if (end < rest.size() && rest[end] != '.') continue;
      const auto found = named->second.find(std::string_view(rest).substr(0, end));
      if (found == named->second.end()) continue;
      index = found->second;
      length = end;
    }
    if (length == 0) {
      if (!absl::SimpleAtoi(Word(), &index) || index < 0 || index >= count) return std::nullopt;
      length = Word().size();
    }
    message = reflection.MutableRepeatedMessage(message, list, index);
    path = path.Field(list->name()).Element(index, NameOf(*message));
    Skip(length);
    return index;
  }
};

void ListLiveFields(const google::protobuf::Descriptor& type, const std::string& prefix,
                    std::vector<std::string>& paths) {
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor& field = *type.field(i);
    if (field.options().GetExtension(v1::rule).live()) paths.push_back(prefix + field.name());
    // A shape has no live fields, and may contain shapes, so entering it would recurse for ever.
    if (field.message_type() == nullptr || field.message_type() == v1::Shape::descriptor())
      continue;
    ListLiveFields(*field.message_type(),
                   prefix + field.name() + (field.is_repeated() ? ".NAME." : "."), paths);
  }
}

absl::Status NotLive(const v1::Edit& edit, const ScenePath& edit_path) {
  std::vector<std::string> paths;
  ListLiveFields(*v1::Scene::descriptor(), "", paths);
  return edit_path.Field("set").Error(absl::StrCat("is \"", edit.set(),
                                                   "\", which an edit cannot change; it takes ",
                                                   absl::StrJoin(paths, ", ")));
}

absl::Status Assign(const v1::Edit& edit, const ScenePath& edit_path, const FieldDescriptor* field,
                    const PathCursor& owner) {
  const auto& reflection = *owner.message->GetReflection();
  if (field->is_repeated()) {
    reflection.ClearField(owner.message, field);
    for (const double value : edit.to()) reflection.AddDouble(owner.message, field, value);
  } else if (edit.to_size() == 1) {
    reflection.SetDouble(owner.message, field, edit.to(0));
  } else {
    return edit_path.Field("to").Error("must be one number for " + edit.set());
  }
  absl::Status checked = CheckField(*owner.message, field, owner.path);
  if (checked.ok()) return checked;
  return edit_path.Field("to").Error(absl::StrCat("is not allowed: ", checked.message()));
}

absl::StatusOr<EditTarget> ApplySet(const v1::Edit& edit, const ScenePath& edit_path,
                                    v1::Scene& scene, ElementNames& names) {
  for (PathCursor cursor{&scene, {}, edit.set(), names};;) {
    const auto& reflection = *cursor.message->GetReflection();
    const FieldDescriptor* field = cursor.message->GetDescriptor()->FindFieldByName(cursor.Word());
    if (field == nullptr) return NotLive(edit, edit_path);
    cursor.Skip(field->name().size());
    if (field->message_type() == nullptr) {
      if (!cursor.rest.empty() || !field->options().GetExtension(v1::rule).live()) {
        return NotLive(edit, edit_path);
      }
      RETURN_IF_ERROR(Assign(edit, edit_path, field, cursor));
      return EditTarget{cursor.path.Field(field->name()).indexed};
    }
    if (field->is_repeated()) {
      if (cursor.EnterElement(field).has_value()) continue;
      return edit_path.Field("set").Error(
          absl::StrCat("names \"", cursor.Word(), "\", which is not among the ", field->name()));
    }
    // Entering a oneof case that the scene did not choose would change the kind of the thing.
    if (field->containing_oneof() != nullptr && !reflection.HasField(*cursor.message, field)) {
      return edit_path.Field("set").Error(absl::StrCat("names \"", field->name(), "\", which ",
                                                       cursor.path.named, " does not have"));
    }
    cursor.message = reflection.MutableMessage(cursor.message, field);
    cursor.path = cursor.path.Field(field->name());
  }
}

// `key` is the edit's key whose value is `name`.
absl::StatusOr<EditTarget> FindElement(const char* list, const char* key, const std::string& name,
                                       const ScenePath& edit_path, v1::Scene& scene,
                                       ElementNames& names) {
  PathCursor cursor{&scene, {}, name, names};
  const std::optional<int> index =
      cursor.EnterElement(v1::Scene::descriptor()->FindFieldByName(list));
  if (!index || !cursor.rest.empty()) {
    return edit_path.Field(key).Error(
        absl::StrCat("names \"", name, "\", which is not among the ", list));
  }
  return EditTarget{cursor.path.indexed, *index};
}

// Checks that the edit has the keys that its target takes, and no others.
absl::Status CheckKeys(const v1::Edit& edit, const ScenePath& edit_path) {
  const bool takes_to = edit.has_set() || edit.has_move();
  if (takes_to == edit.to().empty()) {
    return takes_to ? edit_path.Error("needs \"to\"")
                    : edit_path.Field("to").Error("is only for a set or a move");
  }
  if (edit.has_move() && edit.to_size() != 3)
    return edit_path.Field("to").Error("must be three numbers, [x, y, z]");
  if (edit.has_replace() != (edit.has_shape() || edit.has_transform())) {
    return edit_path.Error(edit.has_replace()
                               ? R"(needs "shape" or "transform")"
                               : "has a shape or a transform, which are only for a replace");
  }
  if (edit.has_add() != edit.has_particles()) {
    return edit.has_add() ? edit_path.Error("needs \"particles\"")
                          : edit_path.Field("particles").Error("is only for an add");
  }
  if (edit.has_over() && !edit.has_move() && (!edit.has_transform() || edit.has_shape())) {
    return edit_path.Field("over").Error("is only for a move, or a transform without a shape");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<EditTarget> ApplyEdit(const v1::Edit& edit, const ScenePath& edit_path,
                                     v1::Scene& scene, ElementNames& names) {
  if (!edit.has_frame()) return edit_path.Error("needs \"frame\"");
  if (edit.frame() < scene.start_frame()) {
    return edit_path.Field("frame").Error(
        absl::StrCat("must be at least the scene's first, ", scene.start_frame()));
  }
  RETURN_IF_ERROR(CheckKeys(edit, edit_path));
  if (edit.has_set()) return ApplySet(edit, edit_path, scene, names);
  if (edit.has_move())
    return FindElement("colliders", "move", edit.move(), edit_path, scene, names);
  if (edit.has_add()) {
    ASSIGN_OR_RETURN(const EditTarget object,
                     FindElement("objects", "add", edit.add(), edit_path, scene, names));
    return EditTarget{"", object.index};
  }
  ASSIGN_OR_RETURN(EditTarget target,
                   FindElement("colliders", "replace", edit.replace(), edit_path, scene, names));
  absl::StrAppend(&target.key, edit.has_shape() ? ".shape" : "",
                  edit.has_transform() ? ".transform" : "");
  return target;
}

std::string DraftReason(const v1::Scene& scene) {
  const v1::FinalSettings& final_settings = scene.draft_of();
  if (final_settings.has_spacing() && scene.spacing() > final_settings.spacing()) {
    return absl::StrCat("spacing is ", scene.spacing(), ", not ", final_settings.spacing());
  }
  if (!final_settings.has_solver()) return "";
  v1::Scene wanted;
  // The solver's defaults depend on whether there is a liquid.
  if (HasLiquid(scene)) wanted.add_objects()->mutable_fluid();
  v1::Scene used = wanted;
  *wanted.mutable_solver() = final_settings.solver();
  *used.mutable_solver() = scene.solver();
  return FindChange(wanted, used).value_or("");
}

}  // namespace spindrift::wire
