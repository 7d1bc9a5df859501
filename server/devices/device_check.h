#pragma once

#include <string>

#include "gpu/device/hardware.h"

namespace spindrift::server {

// Runs the start of small scenes that together use every solver, in two partitions on the named
// device and in one on the cpu. Fails unless both runs end with the same bits. Thread-safe.
absl::Status CheckDeviceAgainstCpu(const Hardware& hardware, const std::string& name);

}  // namespace spindrift::server
