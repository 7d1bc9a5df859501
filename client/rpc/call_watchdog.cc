#include "client/rpc/call_watchdog.h"

#include <optional>

namespace spindrift::client {
namespace {

constexpr absl::Duration kTick = absl::Milliseconds(100);
constexpr int kTicksBeforePing = 3;
// This replaces kMaxSilentTicks once the user has asked to stop.
constexpr int kMaxSilentTicksAtStop = 13;

}  // namespace

// A call that a live server answers at once.
class CallWatchdog::Ping {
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

CallWatchdog::Context::Context(CallWatchdog& watchdog, bool is_abandonable)
    : watchdog_(watchdog), is_abandonable_(is_abandonable) {
  const absl::MutexLock lock(&watchdog_.mutex_);
  watchdog_.calls_.insert(this);
}

CallWatchdog::Context::~Context() {
  const absl::MutexLock lock(&watchdog_.mutex_);
  watchdog_.calls_.erase(this);
}

CallWatchdog::~CallWatchdog() {
  done_.Notify();
  thread_.join();
}

void CallWatchdog::Run() {
  std::optional<Ping> ping;
  while (!done_.WaitForNotificationWithTimeout(kTick)) {
    if (ping && ping->IsAnswered()) {
      ping.reset();
      RecordResponse();
    }
    const absl::MutexLock lock(&mutex_);
    // With no call open, the state that `should_stop` reads may already have been destroyed.
    if (calls_.empty()) continue;
    const bool should_stop = setup_.should_stop();
    if (setup_.has_keepalive && !should_stop) continue;
    const int silent = ++silent_ticks_;
    if (silent >= kTicksBeforePing && !ping) ping.emplace(setup_);
    is_frozen_ = silent > (should_stop ? kMaxSilentTicksAtStop : kMaxSilentTicks);
    for (Context* call : calls_) {
      call->was_abandoned_ = should_stop && call->is_abandonable_;
      if (is_frozen_ || call->was_abandoned_) call->TryCancel();
    }
  }
}

}  // namespace spindrift::client
