// Compiles the expressions of motors and of rules on rigid bodies.
#pragma once

#include <absl/strings/str_cat.h>

#include "gpu/expression/compiler.h"
#include "gpu/model/model.h"
#include "server/scene/compile_shape.h"

namespace spindrift::server {

class RigidExpressions {
 public:
  struct Extra {
    const char* name;
    // The index among the extras of Machine::Run.
    int index;
    ValueType type = ValueType::kFloat;
  };

  // `model.effects` must be set. Expressions can read the model's attributes and the extras, and an
  // extra hides an attribute of the same name.
  RigidExpressions(const v1::Scene& scene, Model& model, std::initializer_list<Extra> extras)
      : scene_(scene), code_(model.effects.value().code) {
    const int first = model.effects.value().attributes.first_word;
    for (const AttributeInfo& attribute : model.schema.attributes()) {
      if (attribute.first_column >= first && attribute.type != ValueType::kQuaternion)
        variables_[attribute.name] = {attribute.type,
                                      static_cast<uint32_t>(attribute.first_column - first)};
    }
    for (const Extra& extra : extras)
      variables_[extra.name] = {extra.type, static_cast<uint32_t>(kMaxWords + extra.index)};
  }

  // Compiles the field `key` of the message at `owner`. If it is unset, `program` is left
  // unchanged.
  absl::Status Compile(const google::protobuf::Message& message, const char* key, int components,
                       const wire::ScenePath& owner, Program& program) {
    const auto* field = message.GetDescriptor()->FindFieldByName(key);
    if (!message.GetReflection()->HasField(message, field)) return absl::OkStatus();
    const wire::ScenePath path = owner.Field(key);
    const absl::StatusOr<Program> compiled =
        CompileExpression(message.GetReflection()->GetString(message, field), components,
                          variables_, SeedOf(scene_, path), code_);
    if (!compiled.ok())
      return path.Error(absl::StrCat("has an error ", compiled.status().message()));
    program = *compiled;
    return absl::OkStatus();
  }

 private:
  const v1::Scene& scene_;
  std::vector<Instruction>& code_;
  Variables variables_;
};

}  // namespace spindrift::server
