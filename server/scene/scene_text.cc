#include "server/scene/scene_text.h"

#include <charconv>
#include <vector>

#include <yaml-cpp/yaml.h>

#include "proto/scene/scene_rules.h"
#include "spindrift/v1/rules.pb.h"

namespace spindrift::server {
namespace {

// A map whose flow form has more characters than this is written with one key a line.
constexpr size_t kMaxFlowLength = 90;

// Writes the shortest digits that read back to the same double. yaml-cpp would write 17 of them.
void EmitNumber(double value, YAML::Emitter& out) {
  char digits[32];
  out << std::string(digits, std::to_chars(digits, digits + sizeof digits, value).ptr);
}

// Text is always quoted, so that no YAML reader takes a name such as 12 or true for another type.
// yaml-cpp replaces Unicode's noncharacters, so text that has one is written as !!binary.
void EmitText(const std::string& text, YAML::Emitter& out) {
  YAML::Emitter trial;
  trial << YAML::DoubleQuoted << text;
  if (YAML::Load(trial.c_str()).Scalar() == text) {
    out << YAML::DoubleQuoted << text;
  } else {
    out << YAML::Binary(reinterpret_cast<const unsigned char*>(text.data()), text.size());
  }
}

void EmitMap(const google::protobuf::Message& message, YAML::EMITTER_MANIP style,
             YAML::Emitter& out);

// `parent_style` is that of the enclosing map. Inside a flow collection, everything is flow.
void EmitMessage(const google::protobuf::Message& message, YAML::EMITTER_MANIP parent_style,
                 YAML::Emitter& out) {
  if (parent_style == YAML::Flow) return EmitMap(message, YAML::Flow, out);
  YAML::Emitter trial;
  EmitMap(message, YAML::Flow, trial);
  EmitMap(message, trial.size() <= kMaxFlowLength ? YAML::Flow : YAML::Block, out);
}

void EmitList(const google::protobuf::Message& message,
              const google::protobuf::FieldDescriptor* field, YAML::EMITTER_MANIP parent_style,
              YAML::Emitter& out) {
  const auto& reflection = *message.GetReflection();
  const int count = wire::CountOf(message, field);
  const bool is_scalar = count == 1 && field->options().GetExtension(v1::rule).or_scalar();
  if (!is_scalar)
    out << (field->message_type() != nullptr ? parent_style : YAML::Flow) << YAML::BeginSeq;
  for (int i = 0; i < count; ++i) {
    if (field->message_type() != nullptr) {
      EmitMessage(reflection.GetRepeatedMessage(message, field, i), parent_style, out);
    } else if (field->cpp_type() == google::protobuf::FieldDescriptor::CPPTYPE_STRING) {
      EmitText(reflection.GetRepeatedString(message, field, i), out);
    } else {
      EmitNumber(reflection.GetRepeatedDouble(message, field, i), out);
    }
  }
  if (!is_scalar) out << YAML::EndSeq;
}

void EmitMap(const google::protobuf::Message& message, YAML::EMITTER_MANIP style,
             YAML::Emitter& out) {
  using google::protobuf::FieldDescriptor;
  const auto& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  out << style << YAML::BeginMap;
  for (const FieldDescriptor* field : fields) {
    out << YAML::Key << field->name() << YAML::Value;
    if (field->is_repeated()) {
      EmitList(message, field, style, out);
      continue;
    }
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_MESSAGE:
        EmitMessage(reflection.GetMessage(message, field), style, out);
        break;
      case FieldDescriptor::CPPTYPE_DOUBLE:
        EmitNumber(reflection.GetDouble(message, field), out);
        break;
      case FieldDescriptor::CPPTYPE_INT32:
        out << reflection.GetInt32(message, field);
        break;
      case FieldDescriptor::CPPTYPE_BOOL:
        out << reflection.GetBool(message, field);
        break;
      case FieldDescriptor::CPPTYPE_ENUM:
        out << reflection.GetEnum(message, field)->name();
        break;
      default:
        EmitText(reflection.GetString(message, field), out);
    }
  }
  out << YAML::EndMap;
}

}  // namespace

std::string ToYaml(const google::protobuf::Message& message) {
  YAML::Emitter out;
  EmitMap(message, YAML::Block, out);
  return std::string(out.c_str()) + "\n";
}

}  // namespace spindrift::server
