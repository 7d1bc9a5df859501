// Should a session bring the whole process down, this leaves a file that says so. The next server
// then fails that session, instead of running into the same crash for ever.
#pragma once

#include <string>

namespace spindrift::server {

// It speaks for its thread, and for those that run that thread's kernels, while it lives.
class CrashNote {
 public:
  // Once, at the program's start.
  static void CatchFatalSignals();

  explicit CrashNote(std::string path);
  CrashNote(const CrashNote&) = delete;
  CrashNote& operator=(const CrashNote&) = delete;
  ~CrashNote();

  // It is the file's content. A string literal.
  static void SetKernel(const char* label);

 private:
  static void OnFatalSignal(int number);

  const std::string path_;
  mutable const char* kernel_ = "";
};

}  // namespace spindrift::server
