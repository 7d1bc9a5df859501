#pragma once

#include "proto/rpc/frame.h"

namespace spindrift::client {

using Frame = wire::Frame;

}  // namespace spindrift::client
