#include "gpu/device/register_kernel.h"
#include "gpu/fluid/density_kernels.h"
#include "gpu/fluid/force_kernels.h"
#include "gpu/fluid/pace_kernel.h"
#include "gpu/fluid/pressure_kernels.h"

namespace spindrift {

SPINDRIFT_KERNEL(SumDensity);
SPINDRIFT_KERNEL(TallyPace);
SPINDRIFT_KERNEL(ApplyForces);
SPINDRIFT_KERNEL(ApplyPressure);
SPINDRIFT_KERNEL(RelaxPressure);
SPINDRIFT_KERNEL(OpenPressure);
SPINDRIFT_KERNEL(JudgePressure);

}  // namespace spindrift
