// Apart from kernels.cc because the collider queries make these slow to compile.
#include "gpu/device/register_kernel.h"
#include "gpu/sph/wall_kernels.h"

namespace spindrift {

SPINDRIFT_KERNEL(SampleWalls);
SPINDRIFT_KERNEL(FollowWalls);

}  // namespace spindrift
