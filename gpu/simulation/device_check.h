#pragma once

#include <string>

#include "gpu/device/hardware.h"

namespace spindrift {

// Runs a small scene that uses every stage of a step, in two partitions on the named device and in
// one on the cpu. Fails unless the two end with the same bits.
absl::Status CheckDeviceAgainstCpu(const Hardware& hardware, const std::string& name);

}  // namespace spindrift
