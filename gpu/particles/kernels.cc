#include "gpu/device/register_kernel.h"
#include "gpu/particles/plane_kernels.h"

namespace spindrift {

SPINDRIFT_KERNEL(GatherPlane);

}  // namespace spindrift
