// Checks on scenes that need only their message.
#pragma once

#include <optional>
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

// Empty for a message that has no name.
std::string NameOf(const google::protobuf::Message& message);

// Names the first difference that keeps a checkpoint of `before`, at `frame`, from resuming as
// `now`. The count of frames, the names of files, the camera, the draft label, and the edits and
// keys of meshes that have not acted yet may differ; what the files hold may not.
std::optional<std::string> FindChange(const v1::Scene& before, const v1::Scene& now,
                                      int32_t frame = INT32_MAX);

}  // namespace spindrift::wire
