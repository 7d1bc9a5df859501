#include "gpu/deformable/soft_body/match_kernels.h"
#include "gpu/device/register_kernel.h"

namespace spindrift {

SPINDRIFT_KERNEL(SumClusters);
SPINDRIFT_KERNEL(FitClusters);
SPINDRIFT_KERNEL(MoveToGoals);

}  // namespace spindrift
