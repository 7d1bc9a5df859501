#include "gpu/device/register_kernel.h"
#include "gpu/sph/compressible_kernels.h"
#include "gpu/sph/flow_kernels.h"

namespace spindrift {

SPINDRIFT_KERNEL(MeasureFlow);
SPINDRIFT_KERNEL(ApplyFlow);
SPINDRIFT_KERNEL(BeginPasses);
SPINDRIFT_KERNEL(MeasurePressure);
SPINDRIFT_KERNEL(ApplyPressureForce);
SPINDRIFT_KERNEL(EndPasses);

}  // namespace spindrift
