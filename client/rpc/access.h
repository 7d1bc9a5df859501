// How a client authenticates with a server, and how long it tries to reconnect.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace spindrift::client {

struct Access {
  std::string token;
  // Without a `ca_file`, TLS trusts the system's certificate authorities.
  bool uses_tls = false;
  std::string ca_file;
  // For how many seconds calls are retried and streams are reopened after the server is lost. The
  // default is two minutes for a durable server, and three seconds for any other.
  std::optional<double> patience = 0;
  // Both may be called from any thread.
  std::function<bool()> should_stop = [] { return false; };
  std::function<void(const std::string&)> notify = [](const std::string&) {};
};

}  // namespace spindrift::client
