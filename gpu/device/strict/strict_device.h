// The `strict` device: the rules of a GPU, enforced on the host.
//
// It runs one lane at a time in a shuffled order, and only when something waits for the result.
// A race, a read of unwritten memory, an overrun, a pointer to another device or a missing wait
// between devices fails the next Sync(). Host code that touches device memory, or a download before
// its sync, stops the process with a message.
#pragma once

#include <memory>

#include "gpu/device/device.h"

namespace spindrift {

std::unique_ptr<Device> MakeStrictDevice(std::string name);

}  // namespace spindrift
