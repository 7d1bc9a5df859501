// The conformance suite: small scenes that together use every solver, and on which all devices must
// give the same bits. A server compares a GPU with its CPU on the first frames of each, and
// `spindrift selftest` compares all of a server's devices on every frame.
#pragma once

#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "spindrift/v1/scene.pb.h"

namespace spindrift::wire {

// `add_asset` is given the content of each asset that the scenes use. It stores the asset, and
// returns its name.
absl::StatusOr<std::vector<v1::Scene>> LoadConformanceScenes(
    absl::FunctionRef<absl::StatusOr<std::string>(const std::string& bytes)> add_asset);

}  // namespace spindrift::wire
