// The main loop of every rank but the first. It needs no file system in common with the first rank.
#pragma once

#include "server/cluster/cluster.h"
#include "server/config/settings.h"

namespace spindrift::server {

// Steps this rank's part of each session, with one thread for each, until told to shut down.
absl::Status Follow(Cluster& cluster, const Settings& settings);

}  // namespace spindrift::server
