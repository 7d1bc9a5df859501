#pragma once

#include <cstdint>

namespace spindrift {

// A dead particle has this value in its `object` attribute until it is removed.
inline constexpr int32_t kDead = -1;

}  // namespace spindrift
