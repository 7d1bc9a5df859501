#include "gpu/device/register_kernel.h"
#include "gpu/sph/density_kernels.h"
#include "gpu/sph/force_kernels.h"
#include "gpu/sph/pressure_kernels.h"
#include "gpu/sph/step_limit_kernel.h"

namespace spindrift {

SPINDRIFT_KERNEL(SumDensity);
SPINDRIFT_KERNEL(FindMostCompressed);
SPINDRIFT_KERNEL(TallyStepLimits);
SPINDRIFT_KERNEL(ApplyForces);
SPINDRIFT_KERNEL(ApplyPressure);
SPINDRIFT_KERNEL(RelaxPressure);
SPINDRIFT_KERNEL(BeginPressureSolve);
SPINDRIFT_KERNEL(CheckConvergence);

}  // namespace spindrift
