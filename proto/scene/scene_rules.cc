#include "proto/scene/scene_rules.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "proto/rpc/utf8.h"
#include "proto/scene/scene_error.h"
#include "spindrift/v1/rules.pb.h"
#include "status_macros.h"

namespace spindrift::wire {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::OneofDescriptor;

constexpr double kMaxMagnitude = 1e9;

absl::Status CheckNumber(double value, const v1::Rule& rule, const ScenePath& path) {
  const double min = rule.has_at_least() ? rule.at_least() : -kMaxMagnitude;
  const double max = rule.has_at_most() ? rule.at_most() : kMaxMagnitude;
  if (!std::isfinite(value))
    return path.Error(absl::StrCat("must be a finite number, not ", value));
  if (value < min) return path.Error(absl::StrCat("must be at least ", min, ", not ", value));
  if (value > max) return path.Error(absl::StrCat("must be at most ", max, ", not ", value));
  return absl::OkStatus();
}

absl::Status CheckNumbers(const Message& message, const FieldDescriptor* field,
                          const v1::Rule& rule, const ScenePath& path) {
  const int count = CountOf(message, field);
  if (rule.vector() && count != 3 && !(count == 1 && rule.or_scalar())) {
    return path.Error(absl::StrCat("must be three numbers, [x, y, z], not ", count));
  }
  bool all_zero = true;
  for (int i = 0; i < count; ++i) {
    const double value = message.GetReflection()->GetRepeatedDouble(message, field, i);
    RETURN_IF_ERROR(CheckNumber(value, rule, path));
    all_zero = all_zero && value == 0;
  }
  if (rule.direction() && all_zero) return path.Error("is a direction and must not be zero");
  return absl::OkStatus();
}

absl::Status CheckTexts(const Message& message, const FieldDescriptor* field, const v1::Rule& rule,
                        const ScenePath& path) {
  const auto& reflection = *message.GetReflection();
  for (int i = 0; i < CountOf(message, field); ++i) {
    const std::string text = field->is_repeated() ? reflection.GetRepeatedString(message, field, i)
                                                  : reflection.GetString(message, field);
    if (!IsUtf8(text)) {
      return WithScenePath(absl::InvalidArgumentError(path.indexed + " is not UTF-8"),
                           path.indexed);
    }
    if (rule.required() && text.empty()) return path.Error("must not be empty");
  }
  return absl::OkStatus();
}

absl::Status CheckList(const Message& message, const FieldDescriptor* field,
                       const ScenePath& path) {
  std::set<std::string> names;
  for (int i = 0; i < CountOf(message, field); ++i) {
    const Message& element = message.GetReflection()->GetRepeatedMessage(message, field, i);
    const std::string name = NameOf(element);
    if (!name.empty() && !names.insert(name).second) {
      return path.Element(i).Field("name").Error(
          absl::StrCat("repeats \"", name, "\"; names must differ"));
    }
    RETURN_IF_ERROR(CheckMessage(element, path.Element(i, name)));
  }
  return absl::OkStatus();
}

}  // namespace

int CountOf(const Message& message, const FieldDescriptor* field) {
  if (field->is_repeated()) return message.GetReflection()->FieldSize(message, field);
  return message.GetReflection()->HasField(message, field) ? 1 : 0;
}

std::string NameOf(const Message& message) {
  const FieldDescriptor* field = message.GetDescriptor()->FindFieldByName("name");
  return field == nullptr ? "" : message.GetReflection()->GetString(message, field);
}

absl::Status CheckField(const Message& message, const FieldDescriptor* field,
                        const ScenePath& parent) {
  const auto& reflection = *message.GetReflection();
  const v1::Rule& rule = field->options().GetExtension(v1::rule);
  if (CountOf(message, field) == 0) {
    return rule.required() ? parent.Error(absl::StrCat("needs \"", field->name(), "\""))
                           : absl::OkStatus();
  }
  const ScenePath path = parent.Field(field->name());
  if (rule.reply_only()) return path.Error("is only for a reply from the server");
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return field->is_repeated() ? CheckList(message, field, path)
                                  : CheckMessage(reflection.GetMessage(message, field), path);
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return field->is_repeated() ? CheckNumbers(message, field, rule, path)
                                  : CheckNumber(reflection.GetDouble(message, field), rule, path);
    case FieldDescriptor::CPPTYPE_INT32:
      return CheckNumber(reflection.GetInt32(message, field), rule, path);
    case FieldDescriptor::CPPTYPE_STRING:
      return CheckTexts(message, field, rule, path);
    default:
      return absl::OkStatus();
  }
}

absl::Status CheckMessage(const Message& message, const ScenePath& path) {
  const auto& type = *message.GetDescriptor();
  if (!message.GetReflection()->GetUnknownFields(message).empty()) {
    return path.Error("uses a feature that this server's release does not have");
  }
  for (int i = 0; i < type.field_count(); ++i) {
    RETURN_IF_ERROR(CheckField(message, type.field(i), path));
  }
  for (int i = 0; i < type.oneof_decl_count(); ++i) {
    const OneofDescriptor* choice = type.oneof_decl(i);
    if (message.GetReflection()->HasOneof(message, choice)) continue;
    std::vector<std::string> names(choice->field_count());
    for (int n = 0; n < choice->field_count(); ++n) names[n] = choice->field(n)->name();
    return path.Error(absl::StrCat("needs a ", choice->name(), ": ", absl::StrJoin(names, ", ")));
  }
  return absl::OkStatus();
}

absl::Status CheckRules(const v1::Scene& scene) {
  if (!scene.has_spacing()) return ScenePath{}.Error("needs \"spacing\"");
  return CheckMessage(scene, {});
}

}  // namespace spindrift::wire
