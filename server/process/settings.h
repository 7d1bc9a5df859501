// What the command line says.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "server/access/caller.h"
#include "server/metrics/log.h"

namespace spindrift::server {

struct Timeouts {
  // From a session's last use to its deletion: for a preview, and for any other.
  absl::Duration lease = absl::Hours(4);
  absl::Duration retention = absl::Hours(30 * 24);
  // Unless the operator has set a lease, an artist's edits are not thrown away overnight.
  bool retains_edited_previews = true;
  absl::Duration park_after = absl::Minutes(2);
  // The longest that one kernel may take.
  absl::Duration watchdog = absl::Minutes(10);
  // The most work that a kill costs a session, beside the frame in hand.
  absl::Duration save_every = absl::Seconds(30);
  // For the frames that are under way at a stop.
  absl::Duration drain = absl::Seconds(1);
  // The longest that another rank may be silent.
  absl::Duration rank = absl::Minutes(1);

  // For the client of a held session to come back. With no lease, it has for ever.
  absl::Duration to_reconnect() const { return AtMost(absl::Seconds(10)); }
  absl::Duration after_restart() const { return AtMost(absl::Minutes(2)); }
  // How long an asset that no session has stays after its last use.
  absl::Duration for_assets() const { return AtMost(absl::Hours(1)); }

 private:
  absl::Duration AtMost(absl::Duration most) const {
    return lease == absl::InfiniteDuration() ? lease : std::min(lease, most);
  }
};

struct Settings {
  // HOST:PORT, or unix:PATH. Empty means a socket in the work folder.
  std::string listen = "127.0.0.1:7400";
  // HOST:PORT. Empty means no HTTP.
  std::string http = "127.0.0.1:7401";
  // Names by which browsers reach the HTTP port, beside the machine's own.
  std::vector<std::string> http_names;
  // Empty means a temporary folder, which goes with the server.
  std::string state_dir;
  std::vector<std::string> devices = {"auto"};
  // Zero means one for each processor.
  int threads = 0;
  // Zero means DefaultMemoryBytes(), and what each GPU has.
  int64_t memory_bytes = 0, device_memory_bytes = 0;
  int64_t disk_bytes = Quota::kNone;
  // What it leaves free on the disk, where the operator has said.
  std::optional<int64_t> disk_reserve_bytes;
  int max_connections = 1024;
  Timeouts timeouts;
  // Whether it joins the other ranks, if a launcher has started some.
  bool joins_ranks = true;
  // Whether it serves one client, which started it.
  bool is_private = false;

  // Each is off where empty.
  std::string tokens_file, certificate_file, key_file;
  Quota quota = {.sessions = 1000, .streams = 256, .rate = 2000};
  // Allows addresses that other machines can reach, without tokens.
  bool insecure = false;
  Log::Level log_level = Log::Level::kInfo;
};

// Four fifths of what the machine, or the process's control group, has.
int64_t DefaultMemoryBytes();

struct Endpoint {
  // Numeric, and in brackets if it is IPv6.
  std::string host;
  int port;
  bool is_loopback;
};

// Refuses an address beyond this machine unless the settings allow it. `flag` is for messages.
absl::StatusOr<Endpoint> ParseEndpoint(const std::string& flag, const std::string& address,
                                       const Settings& settings);

}  // namespace spindrift::server
