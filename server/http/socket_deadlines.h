// Shuts down sockets whose deadlines have passed. Thread-safe.
//
// libmicrohttpd has only an inactivity timeout. A client could evade that by sending one byte at a
// time, and it would also end a stream that is merely waiting for its next frame.
#pragma once

#include <map>
#include <thread>

#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>

namespace spindrift::server {

class SocketDeadlines {
 public:
  SocketDeadlines() : thread_(&SocketDeadlines::Run, this) {}
  ~SocketDeadlines();

  // Replaces the socket's deadline.
  void Set(int socket, absl::Duration from_now);
  // Must be called before the socket is closed, because its number will be reused.
  void Clear(int socket);

 private:
  void Run();

  absl::Mutex mutex_;
  // The time that each socket has left.
  std::map<int, absl::Duration> remaining_ ABSL_GUARDED_BY(mutex_);
  absl::Notification stop_;
  std::thread thread_;
};

}  // namespace spindrift::server
