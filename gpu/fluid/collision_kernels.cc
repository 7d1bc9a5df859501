// Apart from kernels.cc because the collider queries make these slow to compile.
#include "gpu/device/register_kernel.h"
#include "gpu/fluid/move_kernels.h"
#include "gpu/fluid/wall_kernels.h"

namespace spindrift {

SPINDRIFT_KERNEL(SampleWalls);
SPINDRIFT_KERNEL(FollowWalls);
SPINDRIFT_KERNEL(FindMostCompressed);
SPINDRIFT_KERNEL(MoveLiquid);

}  // namespace spindrift
