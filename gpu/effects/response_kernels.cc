// Apart from kernels.cc because the collider queries make this slow to compile.
#include "gpu/effects/response_kernels.h"

#include "gpu/device/register_kernel.h"

namespace spindrift {

SPINDRIFT_KERNEL(TouchSorted);

}  // namespace spindrift
