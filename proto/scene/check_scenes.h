// Small scenes that between them use every solver. A server compares a GPU with its cpu on their
// first frames, and `spindrift selftest` compares all its devices on the whole of them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "spindrift/v1/scene.pb.h"

namespace spindrift::wire {

struct CheckScenes {
  static absl::StatusOr<CheckScenes> Load();

  std::vector<v1::Scene> scenes;
  // The content of the assets that they name, by hash.
  std::map<std::string, std::string> assets;
};

}  // namespace spindrift::wire
