#include "client/cli/progress_display.h"

#include <absl/strings/str_format.h>

namespace spindrift::client {
namespace {

// Farms kill a job that has been silent for long.
constexpr absl::Duration kHeartbeat = absl::Seconds(15);
constexpr int kBarWidth = 28;
constexpr const char* kEraseLine = "\r\x1B[K";

std::string Clock(absl::Duration duration) {
  const int64_t seconds = absl::ToInt64Seconds(duration);
  if (seconds < 3600) return absl::StrFormat("%d:%02d", seconds / 60, seconds % 60);
  return absl::StrFormat("%d:%02d:%02d", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace

const std::map<std::string, ProgressDisplay::Style>& ProgressDisplay::Styles() {
  static const std::map<std::string, Style> styles = {{"auto", Style::kAuto},
                                                      {"bar", Style::kBar},
                                                      {"log", Style::kLog},
                                                      {"alf", Style::kAlfred},
                                                      {"alfred", Style::kAlfred},
                                                      {"tr", Style::kTractor},
                                                      {"tractor", Style::kTractor},
                                                      {"openjd", Style::kOpenJd},
                                                      {"none", Style::kNone},
                                                      {"alf_progress", Style::kAlfred},
                                                      {"tr_progress", Style::kTractor},
                                                      {"openjd_progress", Style::kOpenJd}};
  return styles;
}

void ProgressDisplay::Update(const JobProgress& progress, absl::Time now) {
  if (style_ == Style::kNone) return;
  const absl::MutexLock lock(&mutex_);
  if (progress.fraction < fraction_) return;
  fraction_ = progress.fraction;
  const int percent = std::min(static_cast<int>(fraction_ * 100), 99);
  const absl::Duration elapsed = now - start_;
  const std::string state =
      absl::StrFormat("frame %d of %d, %s", progress.frame, progress.last_frame,
                      fraction_ > 0 && elapsed > absl::Seconds(1)
                          ? Clock(elapsed * (1 - fraction_) / fraction_) + " left"
                          : "starting");
  if (style_ == Style::kBar) {
    const auto filled = static_cast<size_t>(fraction_ * kBarWidth);
    out_ << kEraseLine
         << absl::StrFormat("[%-*s] %2d%%  %s", kBarWidth, std::string(filled, '='), percent, state)
         << std::flush;
  } else if (percent > percent_) {
    ShowPercent(percent);
  } else if (now - last_shown_ >= kHeartbeat) {
    out_ << "Still running after " << Clock(elapsed) << ": " << state << std::endl;
  } else {
    return;
  }
  last_shown_ = now;
}

void ProgressDisplay::Finish() {
  Clear();
  const absl::MutexLock lock(&mutex_);
  ShowPercent(100);
}

void ProgressDisplay::Clear() {
  const absl::MutexLock lock(&mutex_);
  if (style_ == Style::kBar) out_ << kEraseLine << std::flush;
}

void ProgressDisplay::ShowPercent(int percent) {
  percent_ = percent;
  if (style_ == Style::kLog) out_ << "Progress: " << percent << "%\n";
  if (style_ == Style::kAlfred) out_ << "ALF_PROGRESS " << percent << "%\n";
  if (style_ == Style::kTractor) out_ << "TR_PROGRESS " << percent << "%\n";
  if (style_ == Style::kOpenJd) out_ << "openjd_progress: " << percent << "\n";
  out_.flush();
}

}  // namespace spindrift::client
