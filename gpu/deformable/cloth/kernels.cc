#include "gpu/deformable/cloth/balloon_kernels.h"
#include "gpu/deformable/cloth/link_kernels.h"
#include "gpu/device/register_kernel.h"

namespace spindrift {

SPINDRIFT_KERNEL(ProjectLinks);
SPINDRIFT_KERNEL(ApplyCorrection);
SPINDRIFT_KERNEL(ProjectBends);
SPINDRIFT_KERNEL(ProjectTethers);
SPINDRIFT_KERNEL(FindTears);
SPINDRIFT_KERNEL(ApplyAirAndDamping);
SPINDRIFT_KERNEL(SumVolumes);
SPINDRIFT_KERNEL(FindPressures);
SPINDRIFT_KERNEL(Inflate);

}  // namespace spindrift
