#pragma once

#include <span>

#include "client/rpc/frame.h"
#include "client/rpc/surface.h"
#include "proto/files/file.h"

namespace spindrift::client {

// Writes the given particles of a frame, in that order, as binary little-endian PLY:
// float x y z vx vy vz, int id, then the other attributes. Those of `surfaces` that are made of
// particles add their faces; `particles` must then be in the order of their ids.
absl::Status WritePly(const Frame& frame, std::span<const uint32_t> particles,
                      std::span<const Surface> surfaces, wire::AtomicFile& file);

// As one mesh: float x y z and int object, then the faces.
absl::Status WriteSurfacePly(std::span<const Surface> surfaces, wire::AtomicFile& file);

}  // namespace spindrift::client
