#include "gpu/device/register_kernel.h"
#include "gpu/simulation/move_kernel.h"

namespace spindrift {

SPINDRIFT_KERNEL(BoundRuns);
SPINDRIFT_KERNEL(FindFastest);
SPINDRIFT_KERNEL(MoveSorted);

}  // namespace spindrift
