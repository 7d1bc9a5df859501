#include "gpu/device/register_kernel.h"
#include "tests/bench/kernels/peak_kernels.h"

namespace spindrift {

SPINDRIFT_KERNEL(bench::Calculate);
SPINDRIFT_KERNEL(bench::Increment);

}  // namespace spindrift
