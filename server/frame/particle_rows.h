// Selects rows of a HostParticles, or packs them as bytes. The bytes are the raw columns, so only
// the same release can read them.
#pragma once

#include <span>
#include <string>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "gpu/particles/host_particles.h"

namespace spindrift::server {

// Receives a batch of a state's particles, and leaves only those to keep. It may send the others
// elsewhere.
using ParticleFilter = absl::FunctionRef<absl::Status(HostParticles&)>;

// These three copy only the columns that their source has.
void AppendRows(const HostParticles& from, std::span<const int64_t> rows, HostParticles& to);
std::string PackRows(const HostParticles& particles, int64_t first, int64_t count);
void AppendPacked(std::string_view bytes, HostParticles& to);

int64_t CountPacked(std::string_view bytes);
std::vector<int64_t> RowsWhere(const HostParticles& particles,
                               absl::FunctionRef<bool(int64_t row)> holds);
void KeepRows(std::span<const int64_t> rows, HostParticles& particles);

}  // namespace spindrift::server
