#include "server/config/settings.h"

#include <netdb.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <memory>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

namespace spindrift::server {

int64_t DefaultMemoryBytes() {
  int64_t bytes = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  const auto limit_to = [&](const std::filesystem::path& file) {
    // Without a limit the file says "max", which fails to parse as a number.
    if (int64_t limit = 0; std::ifstream(file) >> limit) bytes = std::min(bytes, limit);
  };
  limit_to("/sys/fs/cgroup/memory/memory.limit_in_bytes");
  limit_to("/sys/fs/cgroup/memory.max");
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    std::filesystem::path folder = "/sys/fs/cgroup";
    for (const auto& part : std::filesystem::path(line.substr(4))) {
      folder /= part;
      limit_to(folder / "memory.max");
    }
  }
  return bytes / 5 * 4;
}

absl::StatusOr<Endpoint> ParseEndpoint(const std::string& flag, const std::string& address,
                                       const Settings& settings) {
  const auto error = [&](const std::string& problem) {
    return absl::InvalidArgumentError(absl::StrCat(flag, " ", address, ": ", problem));
  };
  const size_t colon = address.rfind(':');
  int port = 0;
  if (colon == std::string::npos || colon == 0 ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port < 0 || port > 65535) {
    return error("expected HOST:PORT");
  }
  std::string name(absl::StripSuffix(absl::StripPrefix(address.substr(0, colon), "["), "]"));
  if (name == "localhost") name = "127.0.0.1";
  addrinfo* found = nullptr;
  if (const int code = getaddrinfo(name.c_str(), nullptr, nullptr, &found); code != 0) {
    return error(gai_strerror(code));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  char numeric[NI_MAXHOST] = {};
  getnameinfo(found->ai_addr, found->ai_addrlen, numeric, sizeof numeric, nullptr, 0,
              NI_NUMERICHOST);
  const std::string host = numeric;
  const bool is_loopback = host.starts_with("127.") || host == "::1";
  if (!is_loopback && !settings.insecure && settings.tokens_file.empty()) {
    return error(
        "other machines could reach it, and anyone could use it; pass --tokens FILE, or "
        "--insecure to allow that");
  }
  return Endpoint{found->ai_family == AF_INET6 ? "[" + host + "]" : host, port, is_loopback};
}

}  // namespace spindrift::server
