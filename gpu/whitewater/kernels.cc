#include "gpu/device/register_kernel.h"
#include "gpu/whitewater/whitewater_kernels.h"

namespace spindrift {

SPINDRIFT_KERNEL(CarryWhitewater);
SPINDRIFT_KERNEL(FindParents);

}  // namespace spindrift
