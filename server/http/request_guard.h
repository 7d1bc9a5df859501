// Keeps other web pages away from the server. A page can make its visitor's browser send requests
// here, either from its own origin or by pointing a name of its own at this address.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "server/http/exchange.h"

namespace spindrift::server {

class RequestGuard {
 public:
  // `names` are allowed as the Host, beside localhost and this machine's own name. A server that
  // listens beyond loopback cannot know its numeric addresses as others see them, so it takes any.
  RequestGuard(const std::vector<std::string>& names, bool is_loopback);

  // Why the request is refused, if it is. Monitors reach a shared server by any name, so there
  // `is_probe` lifts the check of the Host.
  std::optional<std::string> Objection(const Exchange& exchange, bool is_probe) const;

 private:
  bool AllowsHost(const std::string& host_and_port) const;

  std::set<std::string> names_;
  bool is_loopback_;
};

}  // namespace spindrift::server
