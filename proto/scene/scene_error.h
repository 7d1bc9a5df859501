// Errors that know where in a scene they are, so that a client can point into the user's file.
#pragma once

#include <string>

#include <absl/status/status.h>

namespace spindrift::wire {

// A path to a value in a scene, in two spellings.
struct ScenePath {
  // The spelling for programs, as in objects[0].fluid.viscosity.
  std::string indexed;
  // The spelling for people, which --set takes, as in objects.water.fluid.viscosity.
  std::string named;

  ScenePath Field(const std::string& field) const;
  // An element that has no name is spelled by its index.
  ScenePath Element(int index, const std::string& name = "") const;

  // Returns an INVALID_ARGUMENT that reads "<named> <problem>".
  absl::Status Error(const std::string& problem) const;
};

absl::Status WithScenePath(absl::Status status, const std::string& indexed);
// Returns "" if the error has no scene path.
std::string ScenePathOf(const absl::Status& status);

}  // namespace spindrift::wire
