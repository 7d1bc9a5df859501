#pragma once

#include "gpu/model/model.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::server {

// The model must already have its gravity, materials and heights, from which the defaults follow.
absl::Status CompileSolver(const v1::Solver& solver, Model& model);

}  // namespace spindrift::server
