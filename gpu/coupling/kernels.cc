#include "gpu/coupling/rigid_coupling_kernels.h"
#include "gpu/coupling/whitewater_kernels.h"
#include "gpu/device/register_kernel.h"

namespace spindrift {

SPINDRIFT_KERNEL(AdvectWhitewaterParticles);
SPINDRIFT_KERNEL(FindWhitewaterParents);

SPINDRIFT_KERNEL(FindBodyContacts);
SPINDRIFT_KERNEL(CountBodyContacts);
SPINDRIFT_KERNEL(PrepareBodyContacts);
SPINDRIFT_KERNEL(ApplyBodyContactForces);
SPINDRIFT_KERNEL(ApplyVelocityChanges);
SPINDRIFT_KERNEL(SaveBodyContacts);

}  // namespace spindrift
