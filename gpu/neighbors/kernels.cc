#include "gpu/device/register_kernel.h"
#include "gpu/neighbors/grid_kernels.h"
#include "gpu/neighbors/list_kernels.h"
#include "gpu/neighbors/sort_kernels.h"

namespace spindrift {

SPINDRIFT_KERNEL(MakeSortKeys);
SPINDRIFT_KERNEL(OrderWithinCells);
SPINDRIFT_KERNEL(MarkCellStarts);
SPINDRIFT_KERNEL(RecordCellStarts);
SPINDRIFT_KERNEL(DescribeBlocks);
SPINDRIFT_KERNEL(LinkBlocks);
SPINDRIFT_KERNEL(FindLocalPositions);
SPINDRIFT_KERNEL(FillNeighborLists);

}  // namespace spindrift
