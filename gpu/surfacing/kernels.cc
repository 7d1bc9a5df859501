#include "gpu/device/register_kernel.h"
#include "gpu/surfacing/grid_kernels.h"
#include "gpu/surfacing/march_kernels.h"

namespace spindrift {

SPINDRIFT_KERNEL(surfacing::ComputeBlockKeys);
SPINDRIFT_KERNEL(surfacing::MarkNewKeys);
SPINDRIFT_KERNEL(surfacing::KeepMarkedKeys);
SPINDRIFT_KERNEL(surfacing::DilateKeys);
SPINDRIFT_KERNEL(surfacing::LinkBlocks);
SPINDRIFT_KERNEL(surfacing::LocalizeParticles);
SPINDRIFT_KERNEL(surfacing::MeasureCovariance);
SPINDRIFT_KERNEL(surfacing::FitBlobs);
SPINDRIFT_KERNEL(surfacing::FindInteriorBlocks);
SPINDRIFT_KERNEL(surfacing::SampleField);
SPINDRIFT_KERNEL(surfacing::InterpolateAtVertices);
SPINDRIFT_KERNEL(surfacing::SummariseBlocks);
SPINDRIFT_KERNEL(surfacing::ClassifyCubes);
SPINDRIFT_KERNEL(surfacing::MakeVertices);
SPINDRIFT_KERNEL(surfacing::MakeTriangles);

}  // namespace spindrift
