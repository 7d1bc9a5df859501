// The gRPC channel under Client, with authentication, retries and error translation. Thread-safe.
#pragma once

#include <atomic>

#include <absl/functional/function_ref.h>
#include <absl/synchronization/mutex.h>

#include "client/rpc/access.h"
#include "client/rpc/call_watchdog.h"
#include "spindrift/v1/service.grpc.pb.h"
#include "status_macros.h"

namespace spindrift::client {

using Stub = v1::Spindrift::Stub;

struct CallOptions {
  // Zero means no deadline.
  int deadline_seconds = 0;
  // These are outputs, and may be null.
  bool* was_retried = nullptr;
  std::string* peer = nullptr;
  // See CallWatchdog.
  bool is_abandonable = false;
};

class Channel {
 public:
  static constexpr const char* kLost = "lost the server: ";

  // The channel does not retry a lost server until SetPatience is called.
  static absl::StatusOr<std::shared_ptr<Channel>> Open(const std::string& address, Access access);
  void SetPatience(bool server_is_durable);

  Stub& stub() { return stub_; }
  CallWatchdog& watchdog() { return watchdog_; }
  void Prepare(grpc::ClientContext& context) const;
  // Translates the result of a call that this client did not cancel.
  absl::Status ToStatus(const grpc::Status& status, const grpc::ClientContext& context);
  // Call this whenever the server has sent something.
  void RecordResponse();
  // If the call that gave `error` should be retried, waits a little and returns true.
  bool WaitToRetry(const absl::Status& error);

  template <class Request, class Response>
  absl::StatusOr<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const Request& request, const CallOptions& options = {}) {
    while (true) {
      CallWatchdog::Context context(watchdog_, options.is_abandonable);
      Prepare(context);
      if (options.deadline_seconds > 0)
        context.set_deadline(std::chrono::system_clock::now() +
                             std::chrono::seconds(options.deadline_seconds));
      Response response;
      absl::Status status = ToStatus((stub_.*method)(&context, request, &response), context);
      if (status.ok() && options.peer != nullptr) *options.peer = context.peer();
      if (status.ok()) return response;
      if (context.was_abandoned()) return absl::CancelledError("stopped before the first frame");
      if (!WaitToRetry(status)) return status;
      if (options.was_retried != nullptr) *options.was_retried = true;
    }
  }

 private:
  Channel(const std::shared_ptr<grpc::ChannelInterface>& channel, Access access, bool has_keepalive)
      : grpc_channel_(channel),
        stub_(channel),
        access_(std::move(access)),
        watchdog_({stub_, [this](grpc::ClientContext& context) { Prepare(context); },
                   access_.should_stop, has_keepalive}) {}

  const std::shared_ptr<grpc::ChannelInterface> grpc_channel_;
  Stub stub_;
  const Access access_;
  absl::Mutex mutex_;
  absl::Duration patience_ ABSL_GUARDED_BY(mutex_);
  bool server_is_durable_ ABSL_GUARDED_BY(mutex_) = false;
  // All calls share one retry deadline, so that an exiting client does not wait once for each.
  std::optional<absl::Time> lost_since_ ABSL_GUARDED_BY(mutex_);
  bool was_ever_lost_ ABSL_GUARDED_BY(mutex_) = false;
  CallWatchdog watchdog_;
};

// The reading end of a server-streaming call. Only Cancel may be called from another thread.
template <class Message>
class StreamReader {
 public:
  template <class Request>
  StreamReader(Channel& channel,
               std::unique_ptr<grpc::ClientReader<Message>> (Stub::*method)(grpc::ClientContext*,
                                                                            const Request&),
               const Request& request)
      : channel_(channel), context_(channel.watchdog()) {
    channel.Prepare(context_);
    reader_ = (channel.stub().*method)(&context_, request);
  }
  ~StreamReader() {
    Cancel();
    for (Message rest; Read(rest).value_or(false);) {
    }
  }

  // Returns false at the end of the stream.
  absl::StatusOr<bool> Read(Message& message) {
    if (!end_ && reader_->Read(&message)) {
      channel_.watchdog().RecordResponse();
      return true;
    }
    if (!end_) {
      const grpc::Status status = reader_->Finish();
      const bool was_cancelled_here = is_cancelled_ && status.error_code() == grpc::CANCELLED;
      end_ = was_cancelled_here ? absl::CancelledError() : channel_.ToStatus(status, context_);
    }
    RETURN_IF_ERROR(*end_);
    return false;
  }
  void Cancel() {
    is_cancelled_ = true;
    context_.TryCancel();
  }

 private:
  Channel& channel_;
  CallWatchdog::Context context_;
  std::unique_ptr<grpc::ClientReader<Message>> reader_;
  std::optional<absl::Status> end_;
  std::atomic<bool> is_cancelled_ = false;
};

}  // namespace spindrift::client
