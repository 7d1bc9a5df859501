#include "gpu/collider/evict_kernel.h"
#include "gpu/device/register_kernel.h"

namespace spindrift {

SPINDRIFT_KERNEL(Evict);

}  // namespace spindrift
