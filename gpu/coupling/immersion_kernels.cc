#include "gpu/coupling/immersion_kernels.h"

#include "gpu/device/register_kernel.h"

namespace spindrift {

SPINDRIFT_KERNEL(ClearLiquidTotals);
SPINDRIFT_KERNEL(SpreadFromSortedPoints);
SPINDRIFT_KERNEL(SpreadFromBodyPoints);
SPINDRIFT_KERNEL(StoreCrowding);
SPINDRIFT_KERNEL(ImmerseSortedPoints);
SPINDRIFT_KERNEL(SampleAtBodyPoints);
SPINDRIFT_KERNEL(FindBodyPointLaws);
SPINDRIFT_KERNEL(ImmerseBodies);
SPINDRIFT_KERNEL(ApplyImmersionReactions);

}  // namespace spindrift
