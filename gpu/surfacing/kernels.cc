#include "gpu/device/register_kernel.h"
#include "gpu/surfacing/grid_kernels.h"
#include "gpu/surfacing/march_kernels.h"

namespace spindrift {

SPINDRIFT_KERNEL(surfacing::KeyParticles);
SPINDRIFT_KERNEL(surfacing::MarkNewKeys);
SPINDRIFT_KERNEL(surfacing::KeepMarkedKeys);
SPINDRIFT_KERNEL(surfacing::SpreadKeys);
SPINDRIFT_KERNEL(surfacing::LinkBlocks);
SPINDRIFT_KERNEL(surfacing::PlaceParticles);
SPINDRIFT_KERNEL(surfacing::MeasureSpread);
SPINDRIFT_KERNEL(surfacing::ShapeBlobs);
SPINDRIFT_KERNEL(surfacing::FindDeepBlocks);
SPINDRIFT_KERNEL(surfacing::SampleField);
SPINDRIFT_KERNEL(surfacing::DressVertices);
SPINDRIFT_KERNEL(surfacing::SummariseBlocks);
SPINDRIFT_KERNEL(surfacing::MarkCubes);
SPINDRIFT_KERNEL(surfacing::MakeVertices);
SPINDRIFT_KERNEL(surfacing::MakeTriangles);

}  // namespace spindrift
