// Checks on scenes that need only their message.
#pragma once

#include <string>

#include <absl/status/status.h>

#include "proto/scene/scene_error.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::wire {

// Applies the rules that scene.proto declares. It also requires one case of every oneof, and unique
// names within a list.
absl::Status CheckRules(const v1::Scene& scene);

// These do the same for one message of a scene, whose path is `path`, and for one field of the
// message whose path is `parent`.
absl::Status CheckMessage(const google::protobuf::Message& message, const ScenePath& path);
absl::Status CheckField(const google::protobuf::Message& message,
                        const google::protobuf::FieldDescriptor* field, const ScenePath& parent);

// Returns a list's length. For any other field, returns 1 if it is set and otherwise 0.
int CountOf(const google::protobuf::Message& message,
            const google::protobuf::FieldDescriptor* field);

// Returns "" for a message that has no name.
std::string NameOf(const google::protobuf::Message& message);

}  // namespace spindrift::wire
