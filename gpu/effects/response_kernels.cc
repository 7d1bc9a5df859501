// This is apart from kernels.cc because its collider queries make it slow to compile.
#include "gpu/effects/response_kernels.h"

#include "gpu/device/register_kernel.h"

namespace spindrift {

SPINDRIFT_KERNEL(RespondToColliders);

}  // namespace spindrift
