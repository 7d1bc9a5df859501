// From sets on devices to one HostParticles.
#pragma once

#include "gpu/particles/particle_set.h"

namespace spindrift {

// The sets' particles, one set after another, once each has had StartDownload. They have the state
// and output attributes of `schema`, as zeros where a set has retired one.
absl::StatusOr<HostParticles> JoinDownloads(const Schema& schema,
                                            std::span<ParticleSet* const> sets);

}  // namespace spindrift
