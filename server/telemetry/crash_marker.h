// If a session crashes the process, this leaves a file that says so. The next server then fails
// that session, instead of running into the same crash for ever.
#pragma once

#include <string>

namespace spindrift::server {

// While it lives, it covers its own thread and the threads that run that thread's kernels.
class CrashMarker {
 public:
  // Call it once, at the program's start.
  static void CatchFatalSignals();

  explicit CrashMarker(std::string path);
  CrashMarker(const CrashMarker&) = delete;
  CrashMarker& operator=(const CrashMarker&) = delete;
  ~CrashMarker();

  // The label becomes the file's content, and must be a string literal.
  static void SetKernel(const char* label);

 private:
  static void OnFatalSignal(int number);

  const std::string path_;
  mutable const char* kernel_ = "";
};

}  // namespace spindrift::server
