// What every rank but the first does. It needs no file system in common with the first.
#pragma once

#include "server/cluster/cluster.h"
#include "server/process/settings.h"

namespace spindrift::server {

// Steps its part of each session, on a thread for each, until it is dismissed.
absl::Status Follow(Cluster& cluster, const Settings& settings);

}  // namespace spindrift::server
