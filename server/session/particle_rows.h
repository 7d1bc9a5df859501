// Some of the particles of a HostParticles, picked out or packed as bytes. The bytes are the
// planes as they are, and are for this release's own use.
#pragma once

#include <span>
#include <string>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "gpu/particles/host_particles.h"

namespace spindrift::server {

// Leaves in some particles of a state only those that are to be kept. It may send them elsewhere.
using Sift = absl::FunctionRef<absl::Status(HostParticles&)>;

// These three carry the planes that their source has.
void AppendRows(const HostParticles& from, std::span<const int64_t> rows, HostParticles& to);
std::string PackRows(const HostParticles& particles, int64_t first, int64_t count);
void AppendPacked(std::string_view bytes, HostParticles& to);

int64_t CountPacked(std::string_view bytes);
std::vector<int64_t> RowsWhere(const HostParticles& particles,
                               absl::FunctionRef<bool(int64_t row)> holds);
void KeepRows(std::span<const int64_t> rows, HostParticles& particles);

}  // namespace spindrift::server
