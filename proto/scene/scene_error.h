// Errors that know where in a scene they are, so that a client can point into the user's file.
#pragma once

#include <string>

#include <absl/status/status.h>

namespace spindrift::wire {

// A place in a scene, in two spellings.
struct ScenePath {
  // For programs: objects[0].fluid.viscosity
  std::string indexed;
  // For people, as --set takes it: objects.water.fluid.viscosity
  std::string named;

  ScenePath Field(const std::string& field) const;
  // An element with no name goes by its index.
  ScenePath Element(int index, const std::string& name = "") const;

  // An INVALID_ARGUMENT that reads "<named> <problem>".
  absl::Status Error(const std::string& problem) const;
};

absl::Status WithScenePath(absl::Status status, const std::string& indexed);
// Empty where the error has none.
std::string ScenePathOf(const absl::Status& status);

}  // namespace spindrift::wire
