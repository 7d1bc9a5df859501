#include "server/http/socket_deadlines.h"

#include <sys/socket.h>

namespace spindrift::server {

SocketDeadlines::~SocketDeadlines() {
  stop_.Notify();
  thread_.join();
}

void SocketDeadlines::Set(int socket, absl::Duration from_now) {
  const absl::MutexLock lock(&mutex_);
  remaining_[socket] = from_now;
}

void SocketDeadlines::Clear(int socket) {
  const absl::MutexLock lock(&mutex_);
  remaining_.erase(socket);
}

// Time is counted in ticks, so a server that has been suspended does not blame its clients.
void SocketDeadlines::Run() {
  constexpr absl::Duration kTick = absl::Milliseconds(250);
  while (!stop_.WaitForNotificationWithTimeout(kTick)) {
    const absl::MutexLock lock(&mutex_);
    for (auto& [socket, remaining] : remaining_) {
      remaining -= kTick;
      if (remaining < absl::ZeroDuration()) shutdown(socket, SHUT_RDWR);
    }
  }
}

}  // namespace spindrift::server
