#include "gpu/device/register_kernel.h"
#include "gpu/partition/route_kernels.h"

namespace spindrift {

SPINDRIFT_KERNEL(CountRoutes<MigrantRouter>);
SPINDRIFT_KERNEL(ListRoutes<MigrantRouter>);
SPINDRIFT_KERNEL(CountRoutes<GhostRouter>);
SPINDRIFT_KERNEL(ListRoutes<GhostRouter>);
SPINDRIFT_KERNEL(FindRouteStarts);
SPINDRIFT_KERNEL(MarkSent);
SPINDRIFT_KERNEL(MarkBorders);
SPINDRIFT_KERNEL(PackMessages);
SPINDRIFT_KERNEL(UnpackMessages);

}  // namespace spindrift
