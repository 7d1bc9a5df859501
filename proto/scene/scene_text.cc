#include "proto/scene/scene_text.h"

#include <charconv>
#include <vector>

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "spindrift/v1/rules.pb.h"

namespace spindrift::wire {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr size_t kLineLength = 100;

// The shortest that reads back the same.
std::string Number(double value) {
  char digits[32];
  return {digits, std::to_chars(digits, digits + sizeof digits, value).ptr};
}

std::string Quote(const std::string& text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < ' ' || c == '\x7F') {
      absl::StrAppendFormat(&quoted, "\\x%02X", c);
      continue;
    }
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

std::vector<const FieldDescriptor*> FieldsOf(const Message& message) {
  std::vector<const FieldDescriptor*> fields;
  message.GetReflection()->ListFields(message, &fields);
  return fields;
}

std::string OneLine(const Message& message);

std::string OneLine(const Message& message, const FieldDescriptor* field) {
  const auto& reflection = *message.GetReflection();
  if (field->is_repeated()) {
    std::vector<std::string> items(reflection.FieldSize(message, field));
    for (int i = 0; i < std::ssize(items); ++i) {
      items[i] = field->message_type() != nullptr
                     ? OneLine(reflection.GetRepeatedMessage(message, field, i))
                 : field->cpp_type() == FieldDescriptor::CPPTYPE_STRING
                     ? Quote(reflection.GetRepeatedString(message, field, i))
                     : Number(reflection.GetRepeatedDouble(message, field, i));
    }
    const bool bare = items.size() == 1 && field->options().GetExtension(v1::rule).or_scalar();
    return bare ? items[0] : "[" + absl::StrJoin(items, ", ") + "]";
  }
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return OneLine(reflection.GetMessage(message, field));
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return Number(reflection.GetDouble(message, field));
    case FieldDescriptor::CPPTYPE_INT32:
      return std::to_string(reflection.GetInt32(message, field));
    case FieldDescriptor::CPPTYPE_BOOL:
      return reflection.GetBool(message, field) ? "true" : "false";
    case FieldDescriptor::CPPTYPE_ENUM:
      return reflection.GetEnum(message, field)->name();
    default:
      return Quote(reflection.GetString(message, field));
  }
}

std::string OneLine(const Message& message) {
  std::vector<std::string> entries;
  for (const FieldDescriptor* field : FieldsOf(message)) {
    entries.push_back(field->name() + ": " + OneLine(message, field));
  }
  return "{" + absl::StrJoin(entries, ", ") + "}";
}

// A key a line. The first line starts with `lead`, and the others with as many spaces.
void AppendBlock(const Message& message, std::string lead, std::string& text) {
  const auto& reflection = *message.GetReflection();
  const std::string indent(lead.size(), ' ');
  for (const FieldDescriptor* field : FieldsOf(message)) {
    const std::string key = std::exchange(lead, indent) + field->name() + ":";
    if (field->message_type() != nullptr && field->is_repeated()) {
      text += key + "\n";
      for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
        const Message& element = reflection.GetRepeatedMessage(message, field, i);
        const std::string line = indent + "  - " + OneLine(element);
        line.size() <= kLineLength ? void(text += line + "\n")
                                   : AppendBlock(element, indent + "  - ", text);
      }
    } else if (const std::string line = key + " " + OneLine(message, field);
               line.size() <= kLineLength || field->message_type() == nullptr) {
      text += line + "\n";
    } else {
      text += key + "\n";
      AppendBlock(reflection.GetMessage(message, field), indent + "  ", text);
    }
  }
}

}  // namespace

std::string ToYaml(const Message& message) {
  std::string text;
  AppendBlock(message, "", text);
  return text;
}

}  // namespace spindrift::wire
