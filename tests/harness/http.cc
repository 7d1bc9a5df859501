#include "tests/harness/http.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <stdexcept>

namespace spindrift::test {

HttpConnection::HttpConnection(int port, int window)
    : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  if (window > 0) setsockopt(socket_.get(), SOL_SOCKET, SO_RCVBUF, &window, sizeof window);
  const sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  if (connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw std::runtime_error("cannot connect to port " + std::to_string(port));
  }
}

void HttpConnection::Send(const std::string& method_and_path, const std::string& headers,
                          const std::string& body) const {
  SendBytes(method_and_path + " HTTP/1.1\r\nConnection: close\r\n" + headers +
            "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body);
}

void HttpConnection::SendBytes(const std::string& bytes) const {
  if (send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) != std::ssize(bytes))
    throw std::runtime_error("cannot send " + bytes.substr(0, bytes.find('\r')));
}

void HttpConnection::Call(const std::string& method, const google::protobuf::MessageLite& request,
                          const std::string& headers) const {
  const uint32_t length = htonl(request.ByteSizeLong());
  Send("POST /spindrift.v1.Spindrift/" + method,
       headers + "Content-Type: application/grpc-web+proto\r\n",
       '\0' + std::string(reinterpret_cast<const char*>(&length), sizeof length) +
           request.SerializeAsString());
}

std::string HttpConnection::ReadAll() const {
  std::string response;
  char bytes[1 << 16];
  for (ssize_t count = 0; (count = read(socket_.get(), bytes, sizeof bytes)) > 0;) {
    response.append(bytes, count);
  }
  return response;
}

}  // namespace spindrift::test
