// HTTPS: decrypts each connection, on a thread of its own, for the HTTP server on loopback.
// Debian's CivetWeb cannot do so itself, because it does not load OpenSSL 3.
#pragma once

#include <memory>
#include <set>
#include <string>

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

struct ssl_ctx_st;

namespace spindrift::server {

class TlsFront {
 public:
  // The files are PEM. It checks that they can be read, and that they belong together.
  static absl::StatusOr<std::unique_ptr<TlsFront>> Create(const std::string& certificate_file,
                                                          const std::string& key_file);
  // Ends every connection.
  ~TlsFront();

  // Takes a socket that does not block, and returns at once. Thread-safe.
  void Serve(int socket, int inner_port);

 private:
  TlsFront() = default;

  std::shared_ptr<ssl_ctx_st> context_;
  absl::Mutex mutex_;
  std::set<int> sockets_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace spindrift::server
