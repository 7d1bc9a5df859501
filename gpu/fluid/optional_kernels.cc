#include "gpu/device/register_kernel.h"
#include "gpu/fluid/compressible_kernels.h"
#include "gpu/fluid/flow_kernels.h"
#include "gpu/fluid/lattice_kernels.h"

namespace spindrift {

SPINDRIFT_KERNEL(MeasureFlow);
SPINDRIFT_KERNEL(ApplyFlow);
SPINDRIFT_KERNEL(MeasureLattice);
SPINDRIFT_KERNEL(RelieveLattice);
SPINDRIFT_KERNEL(OpenPasses);
SPINDRIFT_KERNEL(MeasurePressure);
SPINDRIFT_KERNEL(PushApart);
SPINDRIFT_KERNEL(ClosePasses);

}  // namespace spindrift
