#include "gpu/device/register_kernel.h"
#include "gpu/quads/quad_kernels.h"

namespace spindrift {

SPINDRIFT_KERNEL(KeyQuads);
SPINDRIFT_KERNEL(FindQuadPairs);
SPINDRIFT_KERNEL(ProjectQuads);
SPINDRIFT_KERNEL(RememberQuadPairs);

}  // namespace spindrift
