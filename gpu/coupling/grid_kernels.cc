#include "gpu/coupling/body_sweep_kernels.h"
#include "gpu/coupling/body_wall_kernel.h"
#include "gpu/coupling/floor_lift_kernel.h"
#include "gpu/coupling/grid_solid_kernels.h"
#include "gpu/coupling/waterline_kernels.h"
#include "gpu/device/register_kernel.h"

namespace spindrift {

SPINDRIFT_KERNEL(LoadGridBodies);
SPINDRIFT_KERNEL(ListWallBodies);
SPINDRIFT_KERNEL(UpdateGridBodies);
SPINDRIFT_KERNEL(SumBodyMomentum);
SPINDRIFT_KERNEL(HandBackBodies);
SPINDRIFT_KERNEL(ReadMovedBodies);
SPINDRIFT_KERNEL(AddBodyWalls);
SPINDRIFT_KERNEL(CoverByBodies);
SPINDRIFT_KERNEL(SumPressureOnBodies);
SPINDRIFT_KERNEL(AddBodyResponse);
SPINDRIFT_KERNEL(MoveBodyWalls);
SPINDRIFT_KERNEL(SumHiddenWeight);
SPINDRIFT_KERNEL(SumFloorLift);
SPINDRIFT_KERNEL(SumWaterline);
SPINDRIFT_KERNEL(StoreWaterline);
SPINDRIFT_KERNEL(LevelAtWaterline);
SPINDRIFT_KERNEL(SumDragOnBodies);
SPINDRIFT_KERNEL(SweepAgainstBodies);
SPINDRIFT_KERNEL(ApplyHitsToParticles);
SPINDRIFT_KERNEL(ApplyHitsToBodies);
SPINDRIFT_KERNEL(DepositTiles<SolidSource>);
SPINDRIFT_KERNEL(DepositTiles<SupportSource>);
SPINDRIFT_KERNEL(RegatherSplitCells<SolidSource>);
SPINDRIFT_KERNEL(RegatherSplitCells<SupportSource>);
SPINDRIFT_KERNEL(CoverBySolids);
SPINDRIFT_KERNEL(AddSolidMobility);
SPINDRIFT_KERNEL(MeasureSolidPush);
SPINDRIFT_KERNEL(PushSolids);
SPINDRIFT_KERNEL(SumSupport);

}  // namespace spindrift
