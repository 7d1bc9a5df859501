#pragma once

#include <absl/status/status.h>

#include "gpu/model/model.h"

namespace spindrift {

// The error for the Fault that an effects kernel has left in a tally's peak, or OK for none.
absl::Status ExplainFault(int64_t peak, const Model& model);

}  // namespace spindrift
