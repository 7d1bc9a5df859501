#include "gpu/device/register_kernel.h"
#include "gpu/rigid/contact_kernel.h"
#include "gpu/rigid/joint_kernels.h"
#include "gpu/rigid/prepare_kernels.h"

namespace spindrift {

SPINDRIFT_KERNEL(PrepareContacts);
SPINDRIFT_KERNEL(SolveContacts);
SPINDRIFT_KERNEL(SolveOverflow<SolveContacts>);
SPINDRIFT_KERNEL(StoreContactForces);
SPINDRIFT_KERNEL(PrepareJoints);
SPINDRIFT_KERNEL(SolveJoints);
SPINDRIFT_KERNEL(SolveOverflow<SolveJoints>);
SPINDRIFT_KERNEL(BreakJoints);

}  // namespace spindrift
