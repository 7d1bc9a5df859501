// What all of a server's sessions share. Each part is thread-safe, and outlives them.
#pragma once

#include "server/cluster/cluster.h"
#include "server/metrics/log.h"
#include "server/process/settings.h"
#include "server/schedule/scheduler.h"
#include "server/storage/asset_store.h"

namespace spindrift::server {

struct Facilities {
  const Timeouts& timeouts;
  // Whether sessions are to survive a restart.
  bool is_durable;
  Tokens& tokens;
  DeviceRoster& devices;
  Scheduler& scheduler;
  DiskBudget& disk;
  AssetStore& assets;
  Metrics& metrics;
  Log& log;
  // Null for a server of one rank.
  Cluster* cluster;
  // Whether something starts the server again when it ends. Nothing does for a private one.
  bool is_restarted;

  bool AwaitsRestart() const { return is_restarted && devices.Breakdown(); }
};

}  // namespace spindrift::server
