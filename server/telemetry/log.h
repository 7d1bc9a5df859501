// The server's log, with one line of JSON per event on standard error. A separate thread writes the
// lines, so a stalled reader loses lines but blocks nothing. Thread-safe.
#pragma once

#include <initializer_list>
#include <memory>
#include <string>

#include "server/telemetry/json_string.h"

namespace spindrift::server {

class Log {
 public:
  enum class Level { kDebug, kInfo, kWarning, kError, kOff };

  struct Field {
    template <class T>
    Field(const char* name, const T& value) : key(name) {
      if constexpr (std::is_arithmetic_v<T>) {
        json = std::to_string(value);
      } else {
        json = JsonString(std::string(value));
      }
    }

    const char* key;
    std::string json;
  };

  explicit Log(Level min_level);
  // Waits briefly for the queued lines to be written.
  ~Log();

  bool IsEnabled(Level level) const { return level >= min_level_; }
  void Write(Level level, const char* event, std::initializer_list<Field> fields = {});

 private:
  struct Queue;

  const Level min_level_;
  // The writing thread shares the queue, and may outlive the log.
  const std::shared_ptr<Queue> queue_;
};

}  // namespace spindrift::server
