#pragma once

#include <span>

#include "client/rpc/frame.h"
#include "proto/files/file.h"

namespace spindrift::client {

// Writes the given particles of a frame, in that order, as binary little-endian PLY:
// float x y z vx vy vz, int id, then the other attributes.
absl::Status WritePly(const Frame& frame, std::span<const uint32_t> particles,
                      wire::AtomicFile& file);

}  // namespace spindrift::client
