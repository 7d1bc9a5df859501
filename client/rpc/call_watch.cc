#include "client/rpc/call_watch.h"

#include <optional>

namespace spindrift::client {
namespace {

constexpr absl::Duration kTick = absl::Milliseconds(100);
constexpr int kTicksBeforePing = 3;
// This replaces kMaxSilentTicks once the user has asked to stop.
constexpr int kMaxSilentTicksAtStop = 13;

}  // namespace

// A call that a live server answers at once.
class CallWatch::Ping {
 public:
  explicit Ping(const Setup& setup) {
    setup.prepare(context_);
    call_ = setup.stub.AsyncGetServerInfo(&context_, {}, &queue_);
    call_->Finish(&info_, &status_, this);
  }
  ~Ping() {
    context_.TryCancel();
    queue_.Shutdown();
    void* tag = nullptr;
    for (bool ok = false; queue_.Next(&tag, &ok);) {
    }
  }

  // A refused connection counts as an answer, because the other calls then fail by themselves.
  bool IsAnswered() {
    void* tag = nullptr;
    bool ok = false;
    const auto deadline = std::chrono::system_clock::now() + std::chrono::milliseconds(5);
    return queue_.AsyncNext(&tag, &ok, deadline) == grpc::CompletionQueue::GOT_EVENT;
  }

 private:
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  v1::ServerInfo info_;
  grpc::Status status_;
  std::unique_ptr<grpc::ClientAsyncResponseReader<v1::ServerInfo>> call_;
};

CallWatch::Context::Context(CallWatch& watch, bool is_abandonable)
    : watch_(watch), is_abandonable_(is_abandonable) {
  const absl::MutexLock lock(&watch_.mutex_);
  watch_.calls_.insert(this);
}

CallWatch::Context::~Context() {
  const absl::MutexLock lock(&watch_.mutex_);
  watch_.calls_.erase(this);
}

CallWatch::~CallWatch() {
  ends_.Notify();
  thread_.join();
}

void CallWatch::Run() {
  std::optional<Ping> ping;
  while (!ends_.WaitForNotificationWithTimeout(kTick)) {
    if (ping && ping->IsAnswered()) {
      ping.reset();
      NoteAnswer();
    }
    const absl::MutexLock lock(&mutex_);
    // With no call open, the state that `should_stop` reads may already have been destroyed.
    if (calls_.empty()) continue;
    const bool gives_up = setup_.gives_up();
    if (setup_.has_keepalive && !gives_up) continue;
    const int silent = ++silent_ticks_;
    if (silent >= kTicksBeforePing && !ping) ping.emplace(setup_);
    is_frozen_ = silent > (gives_up ? kMaxSilentTicksAtStop : kMaxSilentTicks);
    for (Context* call : calls_) {
      call->was_abandoned_ = gives_up && call->is_abandonable_;
      if (is_frozen_ || call->was_abandoned_) call->TryCancel();
    }
  }
}

}  // namespace spindrift::client
