#include "gpu/device/register_kernel.h"
#include "gpu/effects/ballistic_kernel.h"
#include "gpu/effects/flock_kernels.h"
#include "gpu/effects/rule_kernels.h"

namespace spindrift {

SPINDRIFT_KERNEL(AgeSorted);
SPINDRIFT_KERNEL(Flatten);
SPINDRIFT_KERNEL(MoveBallistic);
SPINDRIFT_KERNEL(ListFlock);
SPINDRIFT_KERNEL(ApplyFieldForces);
SPINDRIFT_KERNEL(RunRule);
SPINDRIFT_KERNEL(SteerFlock);
SPINDRIFT_KERNEL(IntegrateOrientation);

}  // namespace spindrift
