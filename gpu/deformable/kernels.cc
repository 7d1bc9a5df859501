#include "gpu/deformable/step_kernels.h"
#include "gpu/device/register_kernel.h"

namespace spindrift {

SPINDRIFT_KERNEL(FindVertexSlots);
SPINDRIFT_KERNEL(ListDead);
SPINDRIFT_KERNEL(KillListed);
SPINDRIFT_KERNEL(WriteVertexStarts);
SPINDRIFT_KERNEL(FindSheets);
SPINDRIFT_KERNEL(AssumeSupport);
SPINDRIFT_KERNEL(InitSubsteps);
SPINDRIFT_KERNEL(DeactivateLiquid);
SPINDRIFT_KERNEL(FinishSubsteps);
SPINDRIFT_KERNEL(SweepAgainstCloth);

}  // namespace spindrift
