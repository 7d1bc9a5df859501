#include "server/telemetry/trace.h"

#include <algorithm>

#include <absl/strings/str_format.h>

#include "gpu/device/stopwatch.h"
#include "server/telemetry/json_string.h"

namespace spindrift::server {

double Trace::Now() {
  static const Stopwatch clock;
  return clock.Seconds();
}

void Trace::Add(size_t track, const Span& span) {
  constexpr size_t kMaxKernels = 32768;
  constexpr size_t kMaxOthers = 4096;
  if (track >= tracks_.size()) tracks_.resize(track + 1);
  auto& [spans, oldest] = tracks_[track];
  if (spans.size() < (track < kTracks ? kMaxOthers : kMaxKernels)) return spans.push_back(span);
  spans[oldest] = span;
  oldest = (oldest + 1) % spans.size();
}

void Trace::AddKernel(const std::string& device, const char* label, double start, double seconds) {
  const absl::MutexLock lock(&mutex_);
  const size_t number = std::ranges::find(devices_, device) - devices_.begin();
  if (number == devices_.size()) devices_.push_back(device);
  Add(kTracks + number, {label, start, static_cast<float>(seconds)});
}

void Trace::AddWait(double start) {
  const absl::MutexLock lock(&mutex_);
  Add(kWaits, {"waiting", start, static_cast<float>(Now() - start)});
}

void Trace::AddFrame(int32_t frame, double start) {
  const absl::MutexLock lock(&mutex_);
  Add(kFrames, {"frame", start, static_cast<float>(Now() - start), frame});
}

void Trace::AddWrite(int32_t frame, double start) {
  const absl::MutexLock lock(&mutex_);
  Add(kWrites, {"write", start, static_cast<float>(Now() - start), frame});
}

bool Trace::empty() const {
  const absl::MutexLock lock(&mutex_);
  return tracks_.empty();
}

void Trace::Clear() {
  const absl::MutexLock lock(&mutex_);
  tracks_.clear();
}

std::string Trace::ToJson(const std::string& title) const {
  std::vector<std::string> names = {"frames", "log", "turns"};
  std::vector<Ring> tracks;
  {
    const absl::MutexLock lock(&mutex_);
    names.insert(names.end(), devices_.begin(), devices_.end());
    tracks = tracks_;
  }
  std::string json =
      absl::StrFormat(R"({"displayTimeUnit":"ms","traceEvents":[)"
                      "\n"
                      R"({"ph":"M","pid":1,"name":"process_name","args":{"name":%s}})",
                      JsonString(title));
  for (size_t track = 0; track < tracks.size(); ++track) {
    absl::StrAppendFormat(
        &json,
        ",\n{\"ph\":\"M\",\"pid\":1,\"tid\":%d,\"name\":\"thread_name\",\"args\":{\"name\":%s}}",
        track + 2, JsonString(names[track]));
    auto& [spans, oldest] = tracks[track];
    std::ranges::rotate(spans, spans.begin() + static_cast<ptrdiff_t>(oldest));
    // Times are in nanoseconds here. Trace viewers drop overlapping spans on one track, and
    // rounding could make them overlap.
    int64_t end = 0;
    for (const Span& span : spans) {
      const int64_t start = std::max(end + 1, static_cast<int64_t>(span.start * 1e9));
      end = std::max(start, static_cast<int64_t>((span.start + span.seconds) * 1e9));
      absl::StrAppendFormat(
          &json,
          ",\n{\"ph\":\"X\",\"pid\":1,\"tid\":%d,\"name\":\"%s%s\",\"ts\":%d.%03d,\"dur\":%d.%03d}",
          track + 2, span.label, track < kWaits ? " " + std::to_string(span.frame) : "",
          start / 1000, start % 1000, (end - start) / 1000, (end - start) % 1000);
    }
  }
  return json + "\n]}\n";
}

}  // namespace spindrift::server
