#include "server/process/crash_note.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <tuple>

namespace spindrift::server {
namespace {

thread_local const char* own_path = nullptr;
thread_local const char* own_kernel = "";

void OnFatalSignal(int number) {
  const int file = own_path == nullptr ? -1 : open(own_path, O_CREAT | O_WRONLY | O_TRUNC, 0666);
  if (file >= 0) std::ignore = write(file, own_kernel, std::strlen(own_kernel));
  std::raise(number);
}

}  // namespace

void CrashNote::CatchFatalSignals() {
  struct sigaction action = {};
  action.sa_handler = OnFatalSignal;
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  for (const int number : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV})
    sigaction(number, &action, nullptr);
}

CrashNote::CrashNote(std::string path) : path_(std::move(path)) { own_path = path_.c_str(); }

CrashNote::~CrashNote() { own_path = nullptr; }

void CrashNote::SetKernel(const char* label) { own_kernel = label; }

}  // namespace spindrift::server
