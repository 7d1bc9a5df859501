#include "client/scene/snippets.h"

#include <google/protobuf/util/json_util.h>
#include <yaml-cpp/yaml.h>

namespace spindrift::client {

std::string ToSceneJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string json;
  // Conversion fails only for an unresolved Any, and scene.proto has none.
  static_cast<void>(google::protobuf::util::MessageToJsonString(message, &json, options));
  return json;
}

std::string EditsAsYaml(const v1::Scene& scene) {
  if (scene.edits().empty()) return "";
  YAML::Node root;
  for (const v1::Edit& edit : scene.edits()) {
    YAML::Node node = YAML::Load(ToSceneJson(edit));
    // JSON gives a single number as a list of one, which is not how a user writes it.
    if (edit.to_size() == 1) node["to"] = std::string(node["to"][0].Scalar());
    root["edits"].push_back(node);
  }
  return YAML::Dump(root);
}

std::string QuoteYaml(const std::string& text) {
  YAML::Emitter out;
  out << YAML::DoubleQuoted << text;
  return out.c_str();
}

}  // namespace spindrift::client
