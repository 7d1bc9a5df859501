// How a client gets in at a server, and how long it tries to get back.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace spindrift::client {

struct Access {
  std::string token;
  // With no file of authorities, TLS trusts the system's.
  bool uses_tls = false;
  std::string authorities_file;
  // For how many seconds calls are repeated, and streams taken up again, once the server is lost.
  // Without a value: two minutes for a server that keeps its sessions, and three seconds otherwise.
  std::optional<double> patience = 0;
  // Both may be called from any thread.
  std::function<bool()> gives_up = [] { return false; };
  std::function<void(const std::string&)> notify = [](const std::string&) {};
};

}  // namespace spindrift::client
