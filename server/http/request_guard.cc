#include "server/http/request_guard.h"

#include <arpa/inet.h>
#include <unistd.h>

#include <absl/strings/ascii.h>

namespace spindrift::server {
namespace {

std::string Lower(std::string_view text) { return absl::AsciiStrToLower(std::string(text)); }

// The port is not checked, because a tunnel or a container may have changed it.
std::string WithoutPort(const std::string& host) {
  const size_t colon = host.find_last_not_of("0123456789");
  return colon != std::string::npos && host[colon] == ':' ? host.substr(0, colon) : host;
}

bool IsNumeric(const std::string& host) {
  in6_addr ignored = {};
  if (!host.starts_with('[') || !host.ends_with(']')) {
    return inet_pton(AF_INET, host.c_str(), &ignored) == 1;
  }
  return inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &ignored) == 1;
}

}  // namespace

RequestGuard::RequestGuard(const std::vector<std::string>& names, bool is_loopback)
    : names_{"localhost", "[::1]"}, is_loopback_(is_loopback) {
  char own[256] = {};
  if (gethostname(own, sizeof own - 1) == 0) names_.insert(Lower(own));
  for (const std::string& name : names) names_.insert(WithoutPort(Lower(name)));
}

bool RequestGuard::AllowsHost(const std::string& host_and_port) const {
  const std::string host = WithoutPort(host_and_port);
  return names_.contains(host) || (IsNumeric(host) && (!is_loopback_ || host.starts_with("127.")));
}

std::optional<std::string> RequestGuard::RefusalReason(const HttpRequest& request,
                                                       bool is_probe) const {
  // Every browser sends a Host, so a request without one does not come from a web page.
  const std::string host = Lower(request.Header("Host").value_or("localhost"));
  if (!AllowsHost(host) && (is_loopback_ || !is_probe)) {
    return "This server does not answer to that name. Use its address, or start it with "
           "--http-name NAME.";
  }
  const auto origin = request.Header("Origin");
  const std::string_view site = request.Header("Sec-Fetch-Site").value_or("none");
  const bool follows_link = request.method() == "GET" &&
                            request.Header("Sec-Fetch-Mode") == "navigate" &&
                            request.Header("Sec-Fetch-Dest") == "document";
  if ((origin && Lower(*origin) != "http://" + host && Lower(*origin) != "https://" + host) ||
      (site != "none" && site != "same-origin" && !follows_link)) {
    return "Requests from another origin are refused.";
  }
  return std::nullopt;
}

}  // namespace spindrift::server
