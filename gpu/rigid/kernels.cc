#include "gpu/device/register_kernel.h"
#include "gpu/rigid/body_kernels.h"
#include "gpu/rigid/review_kernel.h"

namespace spindrift {

SPINDRIFT_KERNEL(TallyBodyPace);
SPINDRIFT_KERNEL(TallyBodyHaste);
SPINDRIFT_KERNEL(OpenBodies);
SPINDRIFT_KERNEL(RuleBodies);
SPINDRIFT_KERNEL(DriveBodies);
SPINDRIFT_KERNEL(JudgeBodies);
SPINDRIFT_KERNEL(AccelerateBodies);
SPINDRIFT_KERNEL(DriftBodies);
SPINDRIFT_KERNEL(CloseBodies);
SPINDRIFT_KERNEL(ReviewPairs);

}  // namespace spindrift
