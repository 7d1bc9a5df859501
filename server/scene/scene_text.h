// Writes scenes as YAML that reads back to the same message, bit for bit.
#pragma once

#include <string>

#include <google/protobuf/message.h>

namespace spindrift::server {

// A scene, or any message of scene.proto.
std::string ToYaml(const google::protobuf::Message& message);

}  // namespace spindrift::server
