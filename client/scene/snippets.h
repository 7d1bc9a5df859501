// Writes pieces of a scene file. Whole scenes are written by the server, when it exports a take.
#pragma once

#include <string>

#include "spindrift/v1/scene.pb.h"

namespace spindrift::client {

// Returns a message of scene.proto as JSON, with the keys that a scene file uses.
std::string ToSceneJson(const google::protobuf::Message& message);

// Returns the scene's `edits` key as YAML, one edit a line, or an empty string if it has no edits.
std::string EditsAsYaml(const v1::Scene& scene);

// Returns the text as a double-quoted YAML scalar.
std::string QuoteYaml(const std::string& text);

}  // namespace spindrift::client
