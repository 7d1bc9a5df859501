#include "gpu/device/register_kernel.h"
#include "gpu/flip/force_kernels.h"
#include "gpu/flip/spin_kernel.h"
#include "gpu/flip/viscosity_kernels.h"

namespace spindrift {

SPINDRIFT_KERNEL(FitSpin);
SPINDRIFT_KERNEL(MergeCapillaryPressure);
SPINDRIFT_KERNEL(MeasureLiquidVolume);
SPINDRIFT_KERNEL(ClassifyFaces);
SPINDRIFT_KERNEL(HoldAtMouth);
SPINDRIFT_KERNEL(LightenBesideWalls);
SPINDRIFT_KERNEL(WeighStresses);
SPINDRIFT_KERNEL(ComputeStresses);
SPINDRIFT_KERNEL(ApplyStresses);
SPINDRIFT_KERNEL(SumViscousDiagonal);
SPINDRIFT_KERNEL(DivideFaces);
SPINDRIFT_KERNEL(AddFaces);
SPINDRIFT_KERNEL(MakeIndicator);
SPINDRIFT_KERNEL(BlurIndicator);
SPINDRIFT_KERNEL(MeasureGradient);
SPINDRIFT_KERNEL(MeasureCapillaryPressure);
SPINDRIFT_KERNEL(ApplyInterfaceTension);
SPINDRIFT_KERNEL(MeasureVorticity);
SPINDRIFT_KERNEL(ConfineVorticity);
SPINDRIFT_KERNEL(AddCentredChanges);

}  // namespace spindrift
