// The server's log: a line of JSON for each event, on standard error. A thread of its own writes
// them, so a reader that has stalled costs lines and holds up nothing. Thread-safe.
#pragma once

#include <initializer_list>
#include <memory>
#include <string>

#include "server/metrics/json_string.h"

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

  explicit Log(Level least);
  // Waits a moment for what is still to be written.
  ~Log();

  bool Takes(Level level) const { return level >= least_; }
  void Write(Level level, const char* event, std::initializer_list<Field> fields = {});

 private:
  struct Queue;

  const Level least_;
  // The thread shares it, and may outlive this.
  const std::shared_ptr<Queue> queue_;
};

}  // namespace spindrift::server
