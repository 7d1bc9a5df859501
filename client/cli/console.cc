#include "client/cli/console.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <ctime>
#include <iostream>

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/time/clock.h>

namespace spindrift::client {
namespace {

// Two SIGINTs that are closer together than this are taken for one keypress.
constexpr time_t kSecondPressSeconds = 2;

std::atomic<int> stop_signal = 0;
std::atomic<time_t> stop_time = 0;

// A second Ctrl-C exits without the checkpoint. A farm's repeated SIGTERM does not, and neither
// does a single keypress that is delivered twice.
void OnSignal(int number) {
  if (int none = 0; stop_signal.compare_exchange_strong(none, number)) {
    stop_time = time(nullptr);
  } else if (number == SIGINT && stop_time != 0 &&
             time(nullptr) - stop_time >= kSecondPressSeconds) {
    _exit(128 + number);
  }
}

void CatchStopSignals() {
  struct sigaction action = {};
  action.sa_handler = OnSignal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // Under nohup, a hang-up stays ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
}

ProgressDisplay::Style ResolveStyle(ProgressDisplay::Style style) {
  using Style = ProgressDisplay::Style;
  return style != Style::kAuto ? style : isatty(STDOUT_FILENO) != 0 ? Style::kBar : Style::kLog;
}

}  // namespace

int StopSignal() { return stop_signal; }

Console::Console(ProgressDisplay::Style style)
    : style_(ResolveStyle(style)), start_(absl::Now()), display_(style_, std::cout, start_) {
  CatchStopSignals();
  hooks_.progress = [this](const JobProgress& progress) { display_.Update(progress, absl::Now()); };
  hooks_.notify = [this](const std::string& line) {
    display_.Clear();
    std::cerr << "spindrift: " + line + "\n";
  };
  hooks_.show_url = [](const std::string& url) {
    std::cout << "View it at " + url + "\n" << std::flush;
  };
  hooks_.should_stop = [] { return StopSignal() != 0; };
  hooks_.set_has_unsaved_work = [this](bool has) { has_unsaved_work_ = has; };
  hooks_.give_up = [] { _exit(128 + StopSignal()); };
  watchdog_ = std::thread(&Console::ExitIfStopIsLate, this);
}

Console::~Console() {
  done_.Notify();
  watchdog_.join();
  display_.Clear();
}

// Reading a mesh or writing a file can take any time, and never checks for a stop request. Exiting
// in the middle damages nothing, because files are written atomically.
void Console::ExitIfStopIsLate() {
  constexpr absl::Duration kTick = absl::Milliseconds(100);
  // This leaves a margin within the two seconds that a stop may take.
  constexpr int kGraceTicks = 16;
  for (int late = 0; !done_.WaitForNotificationWithTimeout(kTick);) {
    late = StopSignal() != 0 && !has_unsaved_work_ ? late + 1 : 0;
    if (late < kGraceTicks) continue;
    hooks_.notify("stopped");
    hooks_.give_up();
  }
}

void Console::Summarise(const std::vector<v1::FrameHeader>& frames,
                        const std::vector<std::string>& patterns) const {
  if (style_ == ProgressDisplay::Style::kNone || frames.empty()) return;
  std::cout << absl::StrFormat(
      "Frames %d to %d, %d particles, in %.1f s. %s\n", frames.front().frame(),
      frames.back().frame(), frames.back().particles(), absl::ToDoubleSeconds(absl::Now() - start_),
      patterns.empty() ? "No --out was given, so no frame was written."
                       : "Written to " + absl::StrJoin(patterns, " and "));
}

}  // namespace spindrift::client
