#include "gpu/deformable/substep_kernels.h"

#include "gpu/device/register_kernel.h"

namespace spindrift {

SPINDRIFT_KERNEL(Predict);
SPINDRIFT_KERNEL(Finalise);

}  // namespace spindrift
