#pragma once

#include <set>
#include <string>

#include <absl/functional/function_ref.h>

#include "proto/scene/scene_error.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::wire {

using VisitMessage = absl::FunctionRef<absl::Status(google::protobuf::Message&, const ScenePath&)>;

// Visits every message in a scene, parents before children, until a visit returns an error.
absl::Status ForEachMessage(v1::Scene& scene, VisitMessage visit);

// The names of the assets that a scene and its edits refer to.
std::set<std::string> AssetsOf(v1::Scene scene);

}  // namespace spindrift::wire
