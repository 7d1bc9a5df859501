#include "gpu/device/register_kernel.h"
#include "gpu/particles/column_kernels.h"
#include "gpu/particles/hash_kernel.h"
#include "gpu/particles/key_bits_kernel.h"

namespace spindrift {

SPINDRIFT_KERNEL(CountNegative);
SPINDRIFT_KERNEL(FillHoles);
SPINDRIFT_KERNEL(GatherColumns);
SPINDRIFT_KERNEL(HashRows);
SPINDRIFT_KERNEL(FindKeyBits);
SPINDRIFT_KERNEL(ClearColumn);
SPINDRIFT_KERNEL(AddColumn);
SPINDRIFT_KERNEL(AddCounts);
SPINDRIFT_KERNEL(ListHoles);

}  // namespace spindrift
