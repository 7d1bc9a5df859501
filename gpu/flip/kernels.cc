#include "gpu/device/register_kernel.h"
#include "gpu/flip/drain_kernel.h"
#include "gpu/flip/ghost_kernel.h"
#include "gpu/flip/particle_kernels.h"
#include "gpu/flip/shore_kernels.h"
#include "gpu/flip/side_kernels.h"
#include "gpu/flip/surface_kernels.h"

namespace spindrift {

SPINDRIFT_KERNEL(SummariseBlocks);
SPINDRIFT_KERNEL(FindSortBlocks);
SPINDRIFT_KERNEL(FindCellObjects);
SPINDRIFT_KERNEL(KickParticles);
SPINDRIFT_KERNEL(FindWitnesses);
SPINDRIFT_KERNEL(ChooseSides);
SPINDRIFT_KERNEL(DepositTiles<LiquidSource<false>>);
SPINDRIFT_KERNEL(DepositTiles<LiquidSource<true>>);
SPINDRIFT_KERNEL(DepositTiles<UnkickedSource>);
SPINDRIFT_KERNEL(DepositTiles<VolumeSource>);
SPINDRIFT_KERNEL(GatherTiles);
SPINDRIFT_KERNEL(RegatherSplitCells<LiquidSource<false>>);
SPINDRIFT_KERNEL(RegatherSplitCells<LiquidSource<true>>);
SPINDRIFT_KERNEL(RegatherSplitCells<UnkickedSource>);
SPINDRIFT_KERNEL(RegatherSplitCells<VolumeSource>);
SPINDRIFT_KERNEL(MeasureFill);
SPINDRIFT_KERNEL(ExtendSurface);
SPINDRIFT_KERNEL(OpenDrains);
SPINDRIFT_KERNEL(LevelOverSlopes);
SPINDRIFT_KERNEL(FindWedges);
SPINDRIFT_KERNEL(WetWedges);
SPINDRIFT_KERNEL(AssemblePressure);
SPINDRIFT_KERNEL(MeasureInflow);
SPINDRIFT_KERNEL(MeasureExcess);
SPINDRIFT_KERNEL(ApplyPressureGradient);
SPINDRIFT_KERNEL(WriteNodes);
SPINDRIFT_KERNEL(WriteWallNodes);
SPINDRIFT_KERNEL(SampleGrid<true>);
SPINDRIFT_KERNEL(SampleGrid<false>);
SPINDRIFT_KERNEL(CorrectMomentum);
SPINDRIFT_KERNEL(TraceSpray);
SPINDRIFT_KERNEL(DragFilm);
SPINDRIFT_KERNEL(ExtrudeFromMouth);
SPINDRIFT_KERNEL(SampleDensity);
SPINDRIFT_KERNEL(MeasureWallFraction);
SPINDRIFT_KERNEL(TallyCompression);

}  // namespace spindrift
