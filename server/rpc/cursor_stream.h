// Sends what a cursor yields, one message in flight at a time. A stream that waits, or whose client
// does not read, holds one message and no thread.
#pragma once

#include <grpcpp/support/server_callback.h>

#include "server/rpc/call.h"
#include "server/rpc/cursors.h"

namespace spindrift::server {

template <class Message>
class CursorStream final : public grpc::ServerWriteReactor<Message>, public FrameLog::Listener {
 public:
  // The stream owns itself until gRPC is done with it. `log`, if given, wakes it after a wait.
  static CursorStream* Start(Call call, absl::StatusOr<Cursor<Message>> cursor, FrameLog* log) {
    if (!cursor.ok()) {
      cursor = Cursor<Message>([error = cursor.status()](Message& /*message*/) { return error; });
    }
    std::shared_ptr<CursorStream> stream(new CursorStream(std::move(call), *std::move(cursor)));
    stream->self_ = stream;
    if (log != nullptr) log->Subscribe(stream);
    stream->Pump(Event::kChange);
    return stream.get();
  }

  void OnLogChanged() override { Pump(Event::kChange); }
  void OnWriteDone(bool ok) override { Pump(ok ? Event::kWritten : Event::kWriteFailed); }
  void OnCancel() override { Pump(Event::kCancelled); }
  void OnDone() override {
    const std::shared_ptr<CursorStream> last = std::move(self_);
    // gRPC has already waited for the other reactions, but ThreadSanitizer sees only this lock.
    const absl::MutexLock lock(&mutex_);
  }

 private:
  enum class Event { kChange, kWritten, kWriteFailed, kCancelled };

  CursorStream(Call call, Cursor<Message> cursor)
      : call_(std::move(call)), cursor_(std::move(cursor)) {}

  void Pump(Event event) {
    absl::StatusOr<Pull> pull = absl::CancelledError("the client went away");
    {
      const absl::MutexLock lock(&mutex_);
      if (event == Event::kWritten || event == Event::kWriteFailed) busy_ = false;
      if (event == Event::kCancelled || event == Event::kWriteFailed) cancelled_ = true;
      if (busy_) return;
      if (!cancelled_) pull = cursor_(message_);
      if (pull.ok() && *pull == Pull::kWait) return;
      busy_ = true;
      if (!pull.ok() || *pull == Pull::kEnd) cursor_ = nullptr;
    }
    // Outside the lock, because gRPC may call back before these return.
    if (pull.ok() && *pull == Pull::kMessage) {
      call_.CountSent(message_);
      this->StartWrite(&message_);
    } else {
      this->Finish(call_.End(pull.status()));
    }
  }

  Call call_;
  std::shared_ptr<CursorStream> self_;
  absl::Mutex mutex_;
  Cursor<Message> cursor_ ABSL_GUARDED_BY(mutex_);
  // A write is in flight, or the stream has finished. Meanwhile `message_` belongs to gRPC.
  bool busy_ ABSL_GUARDED_BY(mutex_) = false;
  bool cancelled_ ABSL_GUARDED_BY(mutex_) = false;
  Message message_;
};

}  // namespace spindrift::server
