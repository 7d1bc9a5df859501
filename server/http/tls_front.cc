#include "server/http/tls_front.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <thread>

#include <absl/strings/str_cat.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "gpu/device/stopwatch.h"
#include "proto/files/file.h"

namespace spindrift::server {
namespace {

constexpr int kHandshakeMilliseconds = 10'000;
// The HTTP server drops an idle or a stalled client sooner, but a stream may be silent for long.
constexpr int kStallMilliseconds = 30'000;

// What the socket must be ready for after a call that gave `result`. Zero where it has failed.
int16_t WantedBy(SSL* ssl, int result) {
  const int error = SSL_get_error(ssl, result);
  return static_cast<int16_t>(error == SSL_ERROR_WANT_READ    ? POLLIN
                              : error == SSL_ERROR_WANT_WRITE ? POLLOUT
                                                              : 0);
}

// Repeats a call until it succeeds.
template <class Attempt>
bool Finish(SSL* ssl, int milliseconds, const Attempt& attempt) {
  for (const Stopwatch stopwatch;;) {
    const int result = attempt();
    if (result > 0) return true;
    pollfd watch{SSL_get_fd(ssl), WantedBy(ssl, result)};
    const int left = milliseconds - static_cast<int>(1000 * stopwatch.Seconds());
    if (watch.events == 0 || left <= 0 || poll(&watch, 1, left) <= 0) return false;
  }
}

wire::Descriptor ConnectTo(int port) {
  wire::Descriptor inner(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  const int yes = 1;
  const timeval stall{kStallMilliseconds / 1000, 0};
  setsockopt(inner.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
  setsockopt(inner.get(), SOL_SOCKET, SO_SNDTIMEO, &stall, sizeof stall);
  const bool is_connected =
      connect(inner.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  return is_connected ? std::move(inner) : wire::Descriptor();
}

// Until either side ends.
void Relay(SSL* ssl, const wire::Descriptor& inner) {
  char bytes[1 << 14];
  while (true) {
    const int count = SSL_read(ssl, bytes, sizeof bytes);
    if (count > 0) {
      // A server that has refused a request reads no more of it, and its answer must still go out.
      if (wire::WriteAll(inner, "", {bytes, static_cast<size_t>(count)}).ok()) continue;
    }
    pollfd watches[] = {{inner.get(), POLLIN},
                        {SSL_get_fd(ssl), count > 0 ? int16_t{POLLOUT} : WantedBy(ssl, count)}};
    if (watches[1].events == 0 || poll(watches, 2, -1) < 0) return;
    if (watches[0].revents == 0) continue;
    const auto size = static_cast<int>(recv(inner.get(), bytes, sizeof bytes, 0));
    if (size <= 0) return void(SSL_shutdown(ssl));
    if (!Finish(ssl, kStallMilliseconds, [&] { return SSL_write(ssl, bytes, size); })) return;
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<TlsFront>> TlsFront::Create(const std::string& certificate_file,
                                                           const std::string& key_file) {
  std::unique_ptr<TlsFront> front(new TlsFront);
  front->context_.reset(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* context = front->context_.get();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
  // A service has no terminal to ask at.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(context, certificate_file.c_str()) != 1)
    return absl::InvalidArgumentError("--tls-cert " + certificate_file +
                                      " is not a certificate in PEM");
  if (SSL_CTX_use_PrivateKey_file(context, key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    return absl::InvalidArgumentError(absl::StrCat("--tls-key ", key_file, " is not the key of ",
                                                   certificate_file,
                                                   ", in PEM and without a passphrase"));
  }
  return front;
}

TlsFront::~TlsFront() {
  const auto are_closed = [&]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return sockets_.empty(); };
  const absl::MutexLock lock(&mutex_);
  for (const int socket : sockets_) shutdown(socket, SHUT_RDWR);
  mutex_.Await(absl::Condition(&are_closed));
}

void TlsFront::Serve(int socket, int inner_port) {
  const absl::MutexLock lock(&mutex_);
  sockets_.insert(socket);
  std::thread([this, socket, inner_port] {
    const wire::Descriptor outer(socket);
    {
      const std::unique_ptr<SSL, void (*)(SSL*)> ssl(SSL_new(context_.get()), SSL_free);
      if (ssl && SSL_set_fd(ssl.get(), socket) == 1 &&
          Finish(ssl.get(), kHandshakeMilliseconds, [&] { return SSL_accept(ssl.get()); })) {
        if (const wire::Descriptor inner = ConnectTo(inner_port); inner.is_open())
          Relay(ssl.get(), inner);
      }
    }
    OPENSSL_thread_stop();
    const absl::MutexLock lock(&mutex_);
    sockets_.erase(socket);
  }).detach();
}

}  // namespace spindrift::server
