#include "server/telemetry/log.h"

#include <unistd.h>

#include <thread>

#include <absl/strings/str_cat.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/clock.h>

#include "proto/files/file.h"

namespace spindrift::server {

struct Log::Queue {
  static constexpr size_t kMaxBytes = 1 << 20;

  bool HasWork() const ABSL_SHARED_LOCKS_REQUIRED(mutex) { return is_closed || !text.empty(); }

  void Run() {
    const wire::Descriptor output(dup(STDERR_FILENO));
    while (true) {
      std::string lines;
      {
        const absl::MutexLock lock(&mutex, absl::Condition(this, &Queue::HasWork));
        has_ended = text.empty();
        if (has_ended) return;
        lines.swap(text);
      }
      wire::WriteAll(output, "the log", lines).IgnoreError();
    }
  }

  absl::Mutex mutex;
  std::string text ABSL_GUARDED_BY(mutex);
  int64_t dropped ABSL_GUARDED_BY(mutex) = 0;
  bool is_closed ABSL_GUARDED_BY(mutex) = false;
  bool has_ended ABSL_GUARDED_BY(mutex) = false;
};

Log::Log(Level min_level) : min_level_(min_level), queue_(std::make_shared<Queue>()) {
  if (min_level != Level::kOff) std::thread(&Queue::Run, queue_).detach();
}

Log::~Log() {
  if (min_level_ == Level::kOff) return;
  const absl::MutexLock lock(&queue_->mutex);
  queue_->is_closed = true;
  queue_->mutex.AwaitWithTimeout(absl::Condition(&queue_->has_ended), absl::Seconds(1));
}

void Log::Write(Level level, const char* event, std::initializer_list<Field> fields) {
  if (!IsEnabled(level)) return;
  constexpr const char* kLevels[] = {"debug", "info", "warning", "error"};
  std::string line = absl::StrCat(
      R"({"time":")", absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone()),
      R"(","level":")", kLevels[static_cast<int>(level)], R"(","event":")", event, "\"");
  for (const Field& field : fields) {
    if (field.json != "\"\"") absl::StrAppend(&line, ",\"", field.key, "\":", field.json);
  }
  const absl::MutexLock lock(&queue_->mutex);
  if (queue_->text.size() > Queue::kMaxBytes) {
    ++queue_->dropped;
    return;
  }
  if (queue_->dropped > 0)
    absl::StrAppend(&line, ",\"lines_dropped_before\":", std::exchange(queue_->dropped, 0));
  absl::StrAppend(&queue_->text, line, "}\n");
}

}  // namespace spindrift::server
