// What all of a server's sessions share. Each part is thread-safe, and outlives the sessions.
#pragma once

#include "server/cluster/cluster.h"
#include "server/config/settings.h"
#include "server/schedule/scheduler.h"
#include "server/storage/asset_store.h"
#include "server/telemetry/log.h"

namespace spindrift::server {

struct ServerResources {
  const Timeouts& timeouts;
  // Whether sessions are to survive a restart.
  bool is_durable;
  Tokens& tokens;
  DeviceRegistry& devices;
  Scheduler& scheduler;
  DiskBudget& disk;
  AssetStore& assets;
  Metrics& metrics;
  Log& log;
  // Null for a server of one rank.
  Cluster* cluster;
  // Whether a supervisor restarts the server when it exits. A private server has none.
  bool is_supervised;

  bool NeedsRestart() const { return is_supervised && devices.FatalGpuError(); }
};

}  // namespace spindrift::server
