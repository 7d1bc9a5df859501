#include "client/scene/binding.h"

#include <cmath>
#include <numeric>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "client/text/decoding.h"
#include "proto/rpc/utf8.h"
#include "proto/scene/scene_error.h"
#include "spindrift/v1/rules.pb.h"
#include "status_macros.h"

namespace spindrift::client {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using wire::ScenePath;

size_t EditDistance(const std::string& a, const std::string& b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

std::string Suggest(const std::string& word, const std::vector<std::string>& choices) {
  const std::string typed = absl::AsciiStrToLower(word.substr(0, 64));
  const auto distance = [&](const std::string& choice) { return EditDistance(typed, choice); };
  const std::string& nearest = *std::ranges::min_element(choices, {}, distance);
  if (distance(nearest) <= (nearest.size() + 2) / 3) return "did you mean \"" + nearest + "\"?";
  return "expected one of " + absl::StrJoin(choices, ", ");
}

absl::Status Expected(const std::string& what, const Node& node, const std::string& key) {
  const char* found = node.kind == Node::Kind::kNull   ? "nothing"
                      : node.kind == Node::Kind::kList ? "a list"
                                                       : "a map";
  return node.location.Error(
      absl::StrCat(key, " must be ", what, ", not ",
                   node.kind == Node::Kind::kScalar ? Quoted(node.text) : found));
}

absl::StatusOr<double> ToNumber(const Node& node, const std::string& key) {
  // YAML spells the numbers that are not finite with a dot before them.
  const std::optional<double> number = ParseNumber(
      absl::StrReplaceAll(absl::AsciiStrToLower(node.text), {{".nan", "nan"}, {".inf", "inf"}}));
  if (!number) return Expected("a number", node, key);
  if (!std::isfinite(*number)) return Expected("a finite number", node, key);
  return *number;
}

absl::StatusOr<bool> ToBool(const Node& node, const std::string& key) {
  const std::string word = absl::AsciiStrToLower(node.text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return Expected("true or false", node, key);
}

absl::StatusOr<std::string> ToString(const Node& node, const FieldDescriptor* field) {
  std::string text = node.text;
  // YAML takes an expression's [x, y, z] for a list, and splits it at every comma.
  if (node.kind == Node::Kind::kList && field->options().GetExtension(v1::rule).expression()) {
    std::vector<std::string> parts;
    for (const NodePointer& item : node.items) {
      ASSIGN_OR_RETURN(parts.emplace_back(), ToString(*item, field));
    }
    text = "[" + absl::StrJoin(parts, ", ") + "]";
  } else if (node.kind != Node::Kind::kScalar) {
    return Expected("text", node, field->name());
  }
  if (wire::IsUtf8(text)) return text;
  return node.location.Error(field->name() + " is not valid UTF-8; save the file as UTF-8");
}

absl::Status BindEnum(const Node& node, const FieldDescriptor* field, Message& message) {
  const auto& type = *field->enum_type();
  if (node.kind != Node::Kind::kScalar) return Expected("a word", node, field->name());
  if (const auto* value = type.FindValueByName(absl::AsciiStrToLower(node.text))) {
    message.GetReflection()->SetEnum(&message, field, value);
    return absl::OkStatus();
  }
  std::vector<std::string> names(type.value_count());
  for (int i = 0; i < type.value_count(); ++i) names[i] = type.value(i)->name();
  return node.location.Error(absl::StrCat("unknown value ", Quoted(node.text), " for ",
                                          field->name(), "; ", Suggest(node.text, names)));
}

absl::Status BindScalar(const Node& node, const FieldDescriptor* field, Message& message) {
  const auto& reflection = *message.GetReflection();
  const std::string& key = field->name();
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_DOUBLE: {
      ASSIGN_OR_RETURN(const double number, ToNumber(node, key));
      field->is_repeated() ? reflection.AddDouble(&message, field, number)
                           : reflection.SetDouble(&message, field, number);
      return absl::OkStatus();
    }
    case FieldDescriptor::CPPTYPE_INT32: {
      ASSIGN_OR_RETURN(const double number, ToNumber(node, key));
      if (number != std::trunc(number)) return Expected("a whole number", node, key);
      if (std::abs(number) > INT32_MAX) return Expected("within ±2147483647", node, key);
      reflection.SetInt32(&message, field, static_cast<int32_t>(number));
      return absl::OkStatus();
    }
    case FieldDescriptor::CPPTYPE_BOOL: {
      ASSIGN_OR_RETURN(const bool value, ToBool(node, key));
      reflection.SetBool(&message, field, value);
      return absl::OkStatus();
    }
    case FieldDescriptor::CPPTYPE_ENUM:
      return BindEnum(node, field, message);
    default:
      ASSIGN_OR_RETURN(const std::string text, ToString(node, field));
      field->is_repeated() ? reflection.AddString(&message, field, text)
                           : reflection.SetString(&message, field, text);
      return absl::OkStatus();
  }
}

// Inner lists only group the numbers.
absl::Status BindTable(const Node& node, const FieldDescriptor* field, Message& message) {
  if (node.kind != Node::Kind::kList) return BindScalar(node, field, message);
  const bool holds_vectors = field->name() == "positions" || field->name() == "velocities";
  for (const NodePointer& item : node.items) {
    const bool is_row = !item->items.empty() && item->items[0]->kind != Node::Kind::kList;
    if (holds_vectors && is_row && item->items.size() != 3)
      return item->location.Error("each row of " + field->name() + " must be three numbers");
    RETURN_IF_ERROR(BindTable(*item, field, message));
  }
  return absl::OkStatus();
}

bool IsSceneKey(const FieldDescriptor* field) {
  return !field->options().GetExtension(v1::rule).reply_only();
}

class Binder {
 public:
  explicit Binder(SourceLocations& locations) : locations_(locations) {}

  // `owner` is the key that holds the message.
  absl::Status BindMessage(const Node& node, const std::string& owner, const ScenePath& path,
                           Message& message) {
    if (node.kind != Node::Kind::kMap && node.kind != Node::Kind::kNull) {
      return Expected("a map of keys and values", node, owner);
    }
    for (const Node::Entry& entry : node.entries) {
      // These keys are not part of the scene. One that starts with x- holds YAML anchors, and
      // $schema is a hint for editors.
      if (path.indexed.empty() && (entry.key.starts_with("x-") || entry.key == "$schema")) continue;
      ASSIGN_OR_RETURN(const FieldDescriptor* field, FindField(entry, owner, message));
      RETURN_IF_ERROR(BindField(entry, field, path.Field(field->name()), message));
    }
    return absl::OkStatus();
  }

 private:
  static absl::StatusOr<const FieldDescriptor*> FindField(const Node::Entry& entry,
                                                          const std::string& owner,
                                                          const Message& message) {
    const auto& type = *message.GetDescriptor();
    const auto& reflection = *message.GetReflection();
    const FieldDescriptor* field = type.FindFieldByName(entry.key);
    // Protobuf's own JSON spells names in camel case.
    if (field == nullptr) field = type.FindFieldByCamelcaseName(entry.key);
    if (field == nullptr || !IsSceneKey(field)) {
      std::vector<std::string> names;
      for (int i = 0; i < type.field_count(); ++i) {
        if (IsSceneKey(type.field(i))) names.push_back(type.field(i)->name());
      }
      return entry.location.Error(absl::StrCat("unknown key ", Quoted(entry.key), " in ", owner,
                                               "; ", Suggest(entry.key, names)));
    }
    if (!field->is_repeated() && reflection.HasField(message, field)) {
      return entry.location.Error("duplicate key " + Quoted(field->name()));
    }
    if (const auto* choice = field->containing_oneof();
        choice != nullptr && reflection.HasOneof(message, choice)) {
      return entry.location.Error(absl::StrCat(
          owner, " has both \"", reflection.GetOneofFieldDescriptor(message, choice)->name(),
          "\" and \"", field->name(), "\"; it takes one"));
    }
    return field;
  }

  absl::Status BindField(const Node::Entry& entry, const FieldDescriptor* field,
                         const ScenePath& path, Message& message) {
    const Node& node = *entry.value;
    const auto& reflection = *message.GetReflection();
    const bool holds_messages = field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE;
    locations_[path.indexed] = node.kind == Node::Kind::kScalar ? node.location : entry.location;
    if (!field->is_repeated() && holds_messages) {
      return BindMessage(node, field->name(), path, *reflection.MutableMessage(&message, field));
    }
    // Errors point at the key, because an empty value has the location of whatever follows it.
    if (node.kind == Node::Kind::kNull) {
      return holds_messages ? absl::OkStatus() : entry.location.Error(entry.key + " has no value");
    }
    if (field->options().GetExtension(v1::rule).table()) return BindTable(node, field, message);
    const bool holds_names = field->cpp_type() == FieldDescriptor::CPPTYPE_STRING;
    if (!field->is_repeated() ||
        (node.kind == Node::Kind::kScalar &&
         (holds_names || field->options().GetExtension(v1::rule).or_scalar()))) {
      return BindScalar(node, field, message);
    }
    if (node.kind != Node::Kind::kList || (!holds_messages && node.items.empty())) {
      return holds_messages ? Expected("a list", node, entry.key)
             : holds_names  ? entry.location.Error(
                                  entry.key + " must list a name or more; leave it out to mean all")
                           : entry.location.Error(entry.key + " must be three numbers, [x, y, z]");
    }
    for (int i = 0; i < std::ssize(node.items); ++i) {
      const Node& item = *node.items[i];
      if (holds_messages) {
        locations_[path.Element(i).indexed] = item.location;
        RETURN_IF_ERROR(BindMessage(item, "an entry of " + field->name(), path.Element(i),
                                    *reflection.AddMessage(&message, field)));
      } else {
        RETURN_IF_ERROR(BindScalar(item, field, message));
      }
    }
    return absl::OkStatus();
  }

  SourceLocations& locations_;
};

}  // namespace

absl::Status BindScene(const Node& root, v1::Scene& scene, SourceLocations& locations) {
  if (root.kind == Node::Kind::kNull) return root.location.Error("the file is empty");
  locations[""] = root.location;
  return Binder(locations).BindMessage(root, "the scene", {}, scene);
}

}  // namespace spindrift::client
