#include "gpu/device/register_kernel.h"
#include "gpu/rigid/collide_kernel.h"

namespace spindrift {

SPINDRIFT_KERNEL(BoundProxies);
SPINDRIFT_KERNEL(FindPairs);
SPINDRIFT_KERNEL(SizePairs);
SPINDRIFT_KERNEL(CarryManifolds);
SPINDRIFT_KERNEL(CountManifolds);
SPINDRIFT_KERNEL(SaveManifolds);
SPINDRIFT_KERNEL(KeyBoxCentres);
SPINDRIFT_KERNEL(FitNodes);
SPINDRIFT_KERNEL(CollidePairs);

}  // namespace spindrift
