#include "gpu/device/cuda/copy_kernels.h"
#include "gpu/device/register_kernel.h"

namespace spindrift {

SPINDRIFT_KERNEL(CopyWords);
SPINDRIFT_KERNEL(MoveTally);

}  // namespace spindrift
