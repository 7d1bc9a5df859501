#include "gpu/device/register_kernel.h"
#include "gpu/fluid/density_kernels.h"
#include "gpu/fluid/force_kernels.h"
#include "gpu/fluid/pressure_kernels.h"

namespace spindrift {

SPINDRIFT_KERNEL(SumDensity);
SPINDRIFT_KERNEL(ApplyForces);
SPINDRIFT_KERNEL(ApplyPressure);
SPINDRIFT_KERNEL(RelaxPressure);

}  // namespace spindrift
