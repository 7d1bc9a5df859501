// Protects the server from other web pages. A page can make its visitor's browser send requests
// here, either from its own origin (CSRF) or by pointing one of its own names at this address (DNS
// rebinding).
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "server/http/http_message.h"

namespace spindrift::server {

class RequestGuard {
 public:
  // `names` are allowed as the Host, in addition to localhost and this machine's own name. A server
  // that listens beyond loopback cannot know how others see its numeric address, so it accepts any.
  RequestGuard(const std::vector<std::string>& names, bool is_loopback);

  // Returns why the request is refused, if it is. Monitors may reach a shared server by any name,
  // so on such a server `is_probe` lifts the check of the Host.
  std::optional<std::string> RefusalReason(const HttpRequest& request, bool is_probe) const;

 private:
  bool AllowsHost(const std::string& host_and_port) const;

  std::set<std::string> names_;
  bool is_loopback_;
};

}  // namespace spindrift::server
