#include "gpu/device/register_kernel.h"
#include "gpu/quads/pair_kernels.h"
#include "gpu/quads/quad_kernels.h"

namespace spindrift {

SPINDRIFT_KERNEL(KeyQuads);
SPINDRIFT_KERNEL(FindQuadPairs);
SPINDRIFT_KERNEL(NumberQuadEnds);
SPINDRIFT_KERNEL(TouchQuads);
SPINDRIFT_KERNEL(ProjectQuads);
SPINDRIFT_KERNEL(RememberQuadPairs);

}  // namespace spindrift
