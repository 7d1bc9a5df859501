#include "gpu/deformable/quads/pair_kernels.h"
#include "gpu/deformable/quads/quad_kernels.h"
#include "gpu/device/register_kernel.h"

namespace spindrift {

SPINDRIFT_KERNEL(MakeQuadKeys);
SPINDRIFT_KERNEL(FindQuadPairs);
SPINDRIFT_KERNEL(NumberQuadEnds);
SPINDRIFT_KERNEL(SolveQuadContacts);
SPINDRIFT_KERNEL(ProjectQuads);
SPINDRIFT_KERNEL(SaveQuadContactHistory);

}  // namespace spindrift
