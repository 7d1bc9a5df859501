#pragma once

#include <cstdint>

namespace spindrift {

// Until it is removed, a dead particle has this in place of its object.
inline constexpr int32_t kDead = -1;

}  // namespace spindrift
