#include "server/telemetry/crash_marker.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <tuple>

#include "gpu/device/work_owner.h"

namespace spindrift::server {

void CrashMarker::OnFatalSignal(int number) {
  if (const auto* note = static_cast<const CrashMarker*>(work_owner)) {
    const int file = open(note->path_.c_str(), O_CREAT | O_WRONLY | O_TRUNC, 0666);
    if (file >= 0) std::ignore = write(file, note->kernel_, std::strlen(note->kernel_));
  }
  std::raise(number);
}

void CrashMarker::CatchFatalSignals() {
  struct sigaction action = {};
  action.sa_handler = OnFatalSignal;
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  for (const int number : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV})
    sigaction(number, &action, nullptr);
}

CrashMarker::CrashMarker(std::string path) : path_(std::move(path)) { work_owner = this; }

CrashMarker::~CrashMarker() { work_owner = nullptr; }

void CrashMarker::SetKernel(const char* label) {
  if (work_owner != nullptr) static_cast<const CrashMarker*>(work_owner)->kernel_ = label;
}

}  // namespace spindrift::server
