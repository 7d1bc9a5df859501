#pragma once

#include <absl/status/statusor.h>

#include "gpu/model/model.h"
#include "spindrift/v1/service.pb.h"

namespace spindrift::server {

// Counts a model's particles and estimates the memory that a session of it needs with these
// options. Refuses, before any of it is taken, what `memory_bytes` could never hold.
absl::StatusOr<v1::SceneSize> MeasureScene(const Model& model, const v1::SessionOptions& options,
                                           int64_t memory_bytes);

}  // namespace spindrift::server
