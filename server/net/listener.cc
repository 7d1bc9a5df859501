#include "server/net/listener.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <absl/time/clock.h>

namespace spindrift::server {
namespace {

void Set(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, &value, sizeof value);
}

// The handler closes sockets without telling the listener, and descriptor numbers are reused, so a
// socket is identified by its inode.
ino_t IdentityOf(int socket) {
  struct stat facts = {};
  return fstat(socket, &facts) == 0 && S_ISSOCK(facts.st_mode) ? facts.st_ino : 0;
}

// TCP keepalive notices a vanished machine in two minutes. A machine whose client is merely
// suspended still answers.
void ConfigureSocket(int socket) {
  Set(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  Set(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  Set(socket, IPPROTO_TCP, TCP_KEEPIDLE, 60);
  Set(socket, IPPROTO_TCP, TCP_KEEPINTVL, 10);
  Set(socket, IPPROTO_TCP, TCP_KEEPCNT, 6);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Bind(const Endpoint& endpoint) {
  const std::string host(absl::StripSuffix(absl::StripPrefix(endpoint.host, "["), "]"));
  const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), std::to_string(endpoint.port).c_str(), &hints, &found) != 0)
    return absl::InvalidArgumentError(endpoint.host + " is not an address");
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  std::unique_ptr<Listener> listener(new Listener);
  listener->socket_ = wire::Descriptor(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int own = listener->socket_.get();
  Set(own, SOL_SOCKET, SO_REUSEADDR, 1);
  if (found->ai_family == AF_INET6) Set(own, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (bind(own, found->ai_addr, found->ai_addrlen) != 0 || listen(own, SOMAXCONN) != 0) {
    const std::string cause =
        errno == EADDRINUSE ? "; is the port in use?" : absl::StrCat(": ", std::strerror(errno));
    return absl::FailedPreconditionError(
        absl::StrCat("cannot listen on ", endpoint.host, ":", endpoint.port, cause));
  }
  return listener;
}

Listener::~Listener() {
  is_closing_ = true;
  shutdown(socket_.get(), SHUT_RDWR);
  if (thread_.joinable()) thread_.join();
}

int Listener::port() const {
  // The port has the same offset in IPv4 and IPv6 addresses.
  sockaddr_in6 address = {};
  socklen_t length = sizeof address;
  getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&address), &length);
  return ntohs(address.sin6_port);
}

void Listener::Start(int max_connections, Overflow overflow, Metrics& metrics, Handler handler) {
  thread_ = std::thread(&Listener::Run, this, max_connections, overflow, std::ref(metrics),
                        std::move(handler));
}

void Listener::Run(size_t max_connections, Overflow overflow, Metrics& metrics,
                   const Handler& handler) {
  constexpr absl::Duration kRetryInterval = absl::Milliseconds(10);
  std::vector<std::pair<int, ino_t>> open;
  const auto is_full = [&] {
    if (open.size() < max_connections) return false;
    std::erase_if(open, [](const auto& each) { return IdentityOf(each.first) != each.second; });
    return open.size() >= max_connections;
  };
  while (true) {
    const int socket = accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (socket < 0 && errno == EINVAL) return;
    if (socket < 0) {
      absl::SleepFor(kRetryInterval);
      continue;
    }
    while (overflow == Overflow::kWait && !is_closing_ && is_full()) absl::SleepFor(kRetryInterval);
    if (is_full()) {
      metrics.CountRefusedConnection();
      close(socket);
      continue;
    }
    ConfigureSocket(socket);
    open.emplace_back(socket, IdentityOf(socket));
    handler(socket);
  }
}

}  // namespace spindrift::server
