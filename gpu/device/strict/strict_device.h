// The `strict` device: a sanitizer that enforces the rules of a GPU on the host.
//
// It runs one item at a time in a shuffled order, and only when something waits for the result. A
// race, a read of unwritten memory, an overrun, a pointer to another device or a missing wait
// between devices fails the next Sync(). If host code touches device memory, or touches a download
// before its sync, the process stops with a message.
#pragma once

#include <memory>

#include "gpu/device/device.h"

namespace spindrift {

std::unique_ptr<Device> MakeStrictDevice(std::string name);

}  // namespace spindrift
