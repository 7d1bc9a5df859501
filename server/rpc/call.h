// One call, from the gate to its end: who makes it, what they may do, and its metrics and log.
#pragma once

#include <grpcpp/server_context.h>

#include "server/access/gate.h"
#include "server/session/session_table.h"

namespace spindrift::server {

// What calls are served from. Each part outlives them.
struct Backend {
  const Facilities& facilities;
  Gate& gate;
  SessionTable& sessions;
};

class Call {
 public:
  Call(const Backend& backend, const char* method, grpc::ServerContextBase& context)
      : backend_(backend), method_(method), context_(context) {}

  // First. The rest may be called once it has succeeded.
  absl::Status Admit(Rank needed);
  const Caller& caller() const { return pass_->caller; }
  bool Sees(const Session& session) const;
  // These keep the session from expiring until the call ends.
  absl::StatusOr<std::shared_ptr<Session>> ToRead(const std::string& id);
  absl::StatusOr<std::shared_ptr<Session>> ToChange(const std::string& id);

  // An error once the client, the session or the server is going away. For a blocking call.
  absl::Status CheckStillWanted() const;

  void StartStream();
  void CountSent(const google::protobuf::MessageLite& message) const;
  // Last. Turns the outcome into gRPC's terms.
  grpc::Status End(const absl::Status& status);

 private:
  const Backend& backend_;
  const char* method_;
  grpc::ServerContextBase& context_;
  Stopwatch stopwatch_;
  std::shared_ptr<Gate::Pass> pass_;
  std::string session_;
  // Null until it is known.
  std::shared_ptr<const FrameLog> log_;
  std::shared_ptr<void> use_;
  bool is_stream_ = false;
};

}  // namespace spindrift::server
