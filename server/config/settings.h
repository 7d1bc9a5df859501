// The server's settings, as given on the command line.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "server/access/caller.h"
#include "server/telemetry/log.h"

namespace spindrift::server {

struct Timeouts {
  // The time from a session's last use to its deletion: `lease` for a preview, and `retention` for
  // any other session.
  absl::Duration lease = absl::Hours(4);
  absl::Duration retention = absl::Hours(30 * 24);
  // Unless the operator has set a lease, a preview with edits gets the retention time, so that an
  // artist's work is not deleted overnight.
  bool retains_edited_previews = true;
  absl::Duration park_after = absl::Minutes(2);
  // The longest that one kernel may take.
  absl::Duration watchdog = absl::Minutes(10);
  // The most work that a session loses when the server is killed, apart from the frame in progress.
  absl::Duration save_every = absl::Seconds(30);
  // How long the frames in progress get to finish when the server stops.
  absl::Duration drain = absl::Seconds(1);
  // The longest that another rank may be silent.
  absl::Duration rank = absl::Minutes(1);

  // How long the client of a held session has to reconnect. With an infinite lease, it is infinite.
  absl::Duration to_reconnect() const { return AtMost(absl::Seconds(10)); }
  absl::Duration after_restart() const { return AtMost(absl::Minutes(2)); }
  // How long an asset that no session refers to is kept after its last use.
  absl::Duration for_assets() const { return AtMost(absl::Hours(1)); }

 private:
  absl::Duration AtMost(absl::Duration limit) const {
    return lease == absl::InfiniteDuration() ? lease : std::min(lease, limit);
  }
};

struct Settings {
  // HOST:PORT, or unix:PATH. Empty means a socket in the work folder.
  std::string listen = "127.0.0.1:7400";
  // HOST:PORT. Empty means no HTTP.
  std::string http = "127.0.0.1:7401";
  // Host names by which browsers may reach the HTTP port, in addition to the machine's own.
  std::vector<std::string> http_names;
  // Empty means a temporary folder, which is removed when the server ends.
  std::string state_dir;
  std::vector<std::string> devices = {"auto"};
  // Zero means one for each processor.
  int threads = 0;
  // Zero means DefaultMemoryBytes() for the host, and the available memory for each GPU.
  int64_t memory_bytes = 0, device_memory_bytes = 0;
  int64_t disk_bytes = Quota::kUnlimited;
  // The disk space to leave free, if the operator has set it.
  std::optional<int64_t> disk_reserve_bytes;
  int max_connections = 1024;
  Timeouts timeouts;
  // Whether the server joins the other ranks, if a launcher has started some.
  bool joins_ranks = true;
  // Whether the server serves only the client that started it.
  bool is_private = false;

  // An empty path turns the feature off.
  std::string tokens_file, certificate_file, key_file;
  Quota quota = {.sessions = 1000, .streams = 256, .rate = 2000};
  // Allows addresses that other machines can reach, without tokens.
  bool insecure = false;
  Log::Level log_level = Log::Level::kInfo;
};

// Returns four fifths of the memory of the machine, or of the process's control group if less.
int64_t DefaultMemoryBytes();

struct Endpoint {
  // Numeric, and in brackets if it is IPv6.
  std::string host;
  int port;
  bool is_loopback;
};

// Refuses an address that other machines can reach, unless the settings allow it. `flag` names the
// option in error messages.
absl::StatusOr<Endpoint> ParseEndpoint(const std::string& flag, const std::string& address,
                                       const Settings& settings);

}  // namespace spindrift::server
