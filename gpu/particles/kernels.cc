#include "gpu/device/register_kernel.h"
#include "gpu/particles/hash_kernel.h"
#include "gpu/particles/key_bits_kernel.h"
#include "gpu/particles/plane_kernels.h"

namespace spindrift {

SPINDRIFT_KERNEL(CountNegative);
SPINDRIFT_KERNEL(FillHoles);
SPINDRIFT_KERNEL(GatherPlanes);
SPINDRIFT_KERNEL(HashRows);
SPINDRIFT_KERNEL(FindKeyBits);
SPINDRIFT_KERNEL(ClearPlane);
SPINDRIFT_KERNEL(AddPlane);
SPINDRIFT_KERNEL(AddCounts);
SPINDRIFT_KERNEL(ListHoles);

}  // namespace spindrift
