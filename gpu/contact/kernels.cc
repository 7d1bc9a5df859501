#include "gpu/contact/pair_kernels.h"
#include "gpu/contact/wall_kernels.h"
#include "gpu/device/register_kernel.h"

namespace spindrift {

SPINDRIFT_KERNEL(CountPairs);
SPINDRIFT_KERNEL(SizeTiles);
SPINDRIFT_KERNEL(ListPairs);
SPINDRIFT_KERNEL(ListWalls);
SPINDRIFT_KERNEL(CountRigidContacts);
SPINDRIFT_KERNEL(SplitRigidMass);
SPINDRIFT_KERNEL(SaveContactHistory);

}  // namespace spindrift
