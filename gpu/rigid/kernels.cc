#include "gpu/device/register_kernel.h"
#include "gpu/rigid/body_kernels.h"
#include "gpu/rigid/pre_solve_kernel.h"

namespace spindrift {

SPINDRIFT_KERNEL(TallyBodySpeed);
SPINDRIFT_KERNEL(TallyBodyStepRate);
SPINDRIFT_KERNEL(LoadBodies);
SPINDRIFT_KERNEL(ApplyBodyRules);
SPINDRIFT_KERNEL(ApplyKinematicDrives);
SPINDRIFT_KERNEL(UpdateSleepStates);
SPINDRIFT_KERNEL(IntegrateVelocities);
SPINDRIFT_KERNEL(IntegratePositions);
SPINDRIFT_KERNEL(FinalizeBodies);
SPINDRIFT_KERNEL(PreSolvePairs);

}  // namespace spindrift
