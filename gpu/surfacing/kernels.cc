#include "gpu/device/register_kernel.h"
#include "gpu/surfacing/fairing_kernels.h"
#include "gpu/surfacing/grid_kernels.h"
#include "gpu/surfacing/march_kernels.h"
#include "gpu/surfacing/void_kernels.h"
#include "gpu/surfacing/wall_kernels.h"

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
SPINDRIFT_KERNEL(surfacing::BlurField);
SPINDRIFT_KERNEL(surfacing::FindBlocksAtWalls);
SPINDRIFT_KERNEL(surfacing::ExtendFieldToWalls);
SPINDRIFT_KERNEL(surfacing::MoveVerticesToWalls);
SPINDRIFT_KERNEL(surfacing::KeyCorners);
SPINDRIFT_KERNEL(surfacing::LinkRings);
SPINDRIFT_KERNEL(surfacing::ComputeNormals);
SPINDRIFT_KERNEL(surfacing::RelaxVertices);
SPINDRIFT_KERNEL(surfacing::StartMoments);
SPINDRIFT_KERNEL(surfacing::MakeConductivity);
SPINDRIFT_KERNEL(surfacing::WeighEdges);
SPINDRIFT_KERNEL(surfacing::Diffuse<float>);
SPINDRIFT_KERNEL(surfacing::Diffuse<Vec3f>);
SPINDRIFT_KERNEL(surfacing::Diffuse<surfacing::NormalMoments>);
SPINDRIFT_KERNEL(surfacing::MeasureMisfit);
SPINDRIFT_KERNEL(surfacing::RaiseVertices);

}  // namespace spindrift
