// Decides whether two scenes give the same simulation up to a frame. They may differ in the number
// of frames, the names of files, the camera, the draft label, and the edits and mesh keyframes that
// have not yet taken effect. The files' contents must be the same.
#pragma once

#include <optional>
#include <string>

#include "spindrift/v1/scene.pb.h"

namespace spindrift::wire {

// Describes the first difference that keeps a checkpoint of `before`, at `frame`, from resuming as
// `now`.
std::optional<std::string> FindChange(const v1::Scene& before, const v1::Scene& now,
                                      int32_t frame = INT32_MAX);

// The rules of that comparison, for code that must agree with it.

// Whether the field has no effect on the simulation.
bool IsIgnoredInComparison(const google::protobuf::FieldDescriptor* field);
// Whether setting the field matters whatever its value. For example, a hinge with `min: 0` has a
// limit, and one with no `min` has none.
bool PresenceMatters(const google::protobuf::FieldDescriptor* field);
// The value of a field that is not a message, in the form that is compared and shown to the user.
std::string ValueText(const google::protobuf::Message& message,
                      const google::protobuf::FieldDescriptor* field);

}  // namespace spindrift::wire
