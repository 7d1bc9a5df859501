#include "server/http/exchange.h"

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

#include <filesystem>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <civetweb.h>

namespace spindrift::server {
namespace {

// Nothing runs or loads but our own files, and no other page may frame or embed them.
constexpr const char* kPolicy =
    "Content-Security-Policy: default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'\r\n"
    "Cross-Origin-Resource-Policy: same-origin\r\n"
    "X-Content-Type-Options: nosniff\r\n"
    "Cache-Control: no-cache\r\n";

// As HOST:PORT. `get` is getsockname or getpeername.
std::string EndOf(int socket, int (*get)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage address = {};
  socklen_t length = sizeof address;
  char host[NI_MAXHOST] = {};
  char port[NI_MAXSERV] = {};
  if (get(socket, reinterpret_cast<sockaddr*>(&address), &length) == 0) {
    getnameinfo(reinterpret_cast<sockaddr*>(&address), length, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
  }
  return absl::StrCat(host, ":", port);
}

// CivetWeb does not give out a connection's socket, so it is found by its two ends. -1 where there
// is none, as once the peer has reset it; nothing where the descriptors cannot be listed.
std::optional<int> FindSocket(const mg_request_info& request) {
  const std::string peer = absl::StrCat(request.remote_addr, ":", request.remote_port);
  const std::string own_port = absl::StrCat(":", request.server_port);
  std::error_code error;
  for (auto entry = std::filesystem::directory_iterator("/proc/self/fd", error);
       entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    if (int socket = 0; absl::SimpleAtoi(entry->path().filename().string(), &socket) &&
                        EndOf(socket, getpeername) == peer &&
                        EndOf(socket, getsockname).ends_with(own_port)) {
      return socket;
    }
  }
  return error ? std::nullopt : std::optional(-1);
}

}  // namespace

std::string_view Exchange::method() const {
  return mg_get_request_info(connection_)->request_method;
}

std::string_view Exchange::path() const {
  const char* path = mg_get_request_info(connection_)->local_uri;
  return path == nullptr ? "" : path;
}

std::optional<std::string_view> Exchange::Header(const char* name) const {
  const char* value = mg_get_header(connection_, name);
  return value == nullptr ? std::nullopt : std::optional<std::string_view>(value);
}

std::optional<std::string> Exchange::ReadBody(size_t max_bytes) {
  if (mg_get_request_info(connection_)->content_length > static_cast<int64_t>(max_bytes)) {
    return std::nullopt;
  }
  std::string body;
  for (char piece[1 << 14]; body.size() <= max_bytes;) {
    const int count = mg_read(connection_, piece, sizeof piece);
    if (count < 0) break;
    if (count == 0) return body;
    body.append(piece, count);
  }
  return std::nullopt;
}

void Exchange::SendHead(int code, std::string_view type, std::string_view headers) {
  code_ = code;
  std::string head = absl::StrCat("HTTP/1.1 ", code, " ",
                                  mg_get_response_code_text(connection_, code), "\r\n", kPolicy);
  head.append("Content-Type: ").append(type).append("\r\n").append(headers).append("\r\n");
  mg_write(connection_, head.data(), head.size());
}

void Exchange::Reply(int code, std::string_view type, std::string_view body,
                     std::string_view headers) {
  SendHead(code, type, absl::StrCat("Content-Length: ", body.size(), "\r\n").append(headers));
  if (method() != "HEAD") mg_write(connection_, body.data(), body.size());
}

void Exchange::Refuse(int code, const std::string& reason) {
  mg_disable_connection_keep_alive(connection_);
  Reply(code, "text/plain; charset=utf-8", reason + "\n", "Connection: close\r\n");
}

void Exchange::StartStream(std::string_view type) {
  SendHead(200, type, "Transfer-Encoding: chunked\r\n");
}

bool Exchange::Send(std::string_view piece) {
  const std::string chunk =
      absl::StrCat(absl::Hex(piece.size()), "\r\n").append(piece).append("\r\n");
  if (mg_write(connection_, chunk.data(), chunk.size()) == std::ssize(chunk)) return true;
  mg_disable_connection_keep_alive(connection_);
  return false;
}

bool Exchange::ClientHasLeft() {
  if (!socket_) socket_ = FindSocket(*mg_get_request_info(connection_));
  if (!socket_) return false;
  pollfd watch{.fd = *socket_, .events = POLLRDHUP};
  return *socket_ < 0 || poll(&watch, 1, 0) > 0;
}

}  // namespace spindrift::server
