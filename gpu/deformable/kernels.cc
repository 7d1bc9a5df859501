#include "gpu/deformable/step_kernels.h"
#include "gpu/device/register_kernel.h"

namespace spindrift {

SPINDRIFT_KERNEL(FindHomes);
SPINDRIFT_KERNEL(ListDead);
SPINDRIFT_KERNEL(FollowTheDead);
SPINDRIFT_KERNEL(Publish);
SPINDRIFT_KERNEL(FindSheets);
SPINDRIFT_KERNEL(AssumeSupport);
SPINDRIFT_KERNEL(OpenSubsteps);
SPINDRIFT_KERNEL(RestLiquid);
SPINDRIFT_KERNEL(CloseSubsteps);
SPINDRIFT_KERNEL(StopAtCloth);

}  // namespace spindrift
