// Checks on scenes that need only their message.
#pragma once

#include <string>

#include <absl/status/status.h>

#include "proto/scene/scene_error.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::wire {

// Applies the rules declared in scene.proto, and requires one choice of every oneof and different
// names within a list.
absl::Status CheckRules(const v1::Scene& scene);

// The same for one part of a scene, and for one field of it. `path` and `parent` are its place.
absl::Status CheckMessage(const google::protobuf::Message& message, const ScenePath& path);
absl::Status CheckField(const google::protobuf::Message& message,
                        const google::protobuf::FieldDescriptor* field, const ScenePath& parent);

// A list's length. For any other field, 1 if it is set and otherwise 0.
int CountOf(const google::protobuf::Message& message,
            const google::protobuf::FieldDescriptor* field);

// Empty for a message that has no name.
std::string NameOf(const google::protobuf::Message& message);

}  // namespace spindrift::wire
