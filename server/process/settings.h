// What the command line says.
#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace spindrift::server {

struct Settings {
  // HOST:PORT, or unix:PATH. Empty means a socket in the work folder.
  std::string listen = "127.0.0.1:7400";
  // HOST:PORT. Empty means no HTTP.
  std::string http = "127.0.0.1:7401";
  // Names by which browsers reach the HTTP port, beside the machine's own.
  std::vector<std::string> http_names;
  // Empty means the system's temporary folder.
  std::string state_dir;
  std::vector<std::string> devices = {"auto"};
  // Zero means one for each processor.
  int threads = 0;
  // Zero means DefaultMemoryBytes().
  int64_t memory_bytes = 0;
  // Allows addresses that other machines can reach.
  bool insecure = false;
};

// Reads sizes such as 8GiB, 512MB and 1.5G. Units with an i, and bare letters, are powers of 1024.
absl::StatusOr<int64_t> ParseBytes(const std::string& text);

// Four fifths of what the machine, or the process's control group, has.
int64_t DefaultMemoryBytes();

struct Endpoint {
  // Numeric, and in brackets if it is IPv6.
  std::string host;
  int port;
  bool is_loopback;
};

// Refuses an address beyond this machine unless `insecure`. `flag` is for messages.
absl::StatusOr<Endpoint> ParseEndpoint(const std::string& flag, const std::string& address,
                                       bool insecure);

}  // namespace spindrift::server
