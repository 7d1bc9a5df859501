// These are apart from kernels.cc because their collider queries make them slow to compile.
#include "gpu/device/register_kernel.h"
#include "gpu/sph/wall_kernels.h"

namespace spindrift {

SPINDRIFT_KERNEL(SampleWalls);
SPINDRIFT_KERNEL(FollowWalls);

}  // namespace spindrift
