// The whole server. It serves from Start until Stop.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/cluster/cluster.h"
#include "server/config/settings.h"

namespace spindrift::server {

class Server {
 public:
  // `cluster` is null for a server of one rank. Otherwise it must outlive the server.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const Settings& settings, Cluster* cluster);
  ~Server();

  // The bound addresses, with their actual port numbers. The URL is empty if HTTP is off.
  const std::string& address() const { return address_; }
  const std::string& http_url() const { return http_url_; }
  std::vector<std::string> devices() const;

  // Rereads the token file, and cancels the calls that it no longer allows. An error in the file is
  // logged, and leaves the tokens as they were.
  void ReloadTokens();
  // Whether to call Stop, because the GPUs have had a fatal error and no session would be lost. The
  // server reports itself as not ready from the time of that error.
  bool MustRestart();
  // Drains and saves the sessions. Returns false if a thread has stalled, in which case the server
  // must not be destroyed.
  bool Stop();

 private:
  struct Parts;

  Server();
  absl::Status OpenState(const Settings& settings);
  absl::Status OpenHttp(const Settings& settings, const Endpoint& endpoint);
  absl::Status OpenGrpc(const Settings& settings);

  std::unique_ptr<Parts> parts_;
  std::string address_, http_url_;
  bool has_logged_restart_ = false;
};

}  // namespace spindrift::server
