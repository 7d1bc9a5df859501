#include "client/output/frame_list.h"

#include <charconv>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

namespace spindrift::client {
namespace {

bool TakeNumber(std::string_view& text, int32_t& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  text.remove_prefix(end - text.begin());
  return error == std::errc();
}

// Returns true if `mark` is absent, or is followed by a number.
bool TakeAfter(char mark, std::string_view& text, int32_t& number) {
  if (!text.starts_with(mark)) return true;
  text.remove_prefix(1);
  return TakeNumber(text, number);
}

}  // namespace

absl::StatusOr<std::vector<v1::FrameRange>> ParseFrameList(const std::string& text) {
  const auto error = [&](const char* problem) {
    return absl::InvalidArgumentError("--frames " + text + ": " + problem);
  };
  if (text.find(':') != std::string::npos) {
    return error("tools read a colon differently; for every fifth frame, write 1-100x5");
  }
  std::vector<v1::FrameRange> ranges;
  for (const absl::string_view piece : absl::StrSplit(text, ',')) {
    const std::string trimmed(absl::StripAsciiWhitespace(piece));
    std::string_view rest = trimmed;
    int32_t first = 0;
    int32_t step = 1;
    const bool has_first = TakeNumber(rest, first);
    int32_t last = first;
    if (!has_first || !TakeAfter('-', rest, last) || !TakeAfter('x', rest, step) || !rest.empty()) {
      return error("expected frames such as 7, 1-100, 1-100x5 or -10--1, with commas between");
    }
    if (last < first) return error("a range must not end before it starts");
    if (step < 1) return error("a step must be at least 1");
    v1::FrameRange& range = ranges.emplace_back();
    range.set_first(first);
    range.set_last(static_cast<int32_t>(last - (int64_t{last} - first) % step));
    range.set_step(step);
  }
  return ranges;
}

std::string FrameListText(std::set<int32_t>::const_iterator next,
                          std::set<int32_t>::const_iterator end) {
  constexpr int64_t kMaxStep = INT32_MAX;
  std::string text;
  while (next != end) {
    const int64_t first = *next++;
    const int64_t step = next == end ? 1 : std::min(*next - first, kMaxStep);
    int64_t last = first;
    // Two frames that are not adjacent are listed singly, not as a range with a step.
    const bool is_range =
        step == 1 || (std::next(next) != end && *std::next(next) == first + 2 * step);
    while (is_range && next != end && *next == last + step) last = *next++;
    absl::StrAppend(&text, text.empty() ? "" : ",", first);
    if (last > first) absl::StrAppend(&text, "-", last, step > 1 ? absl::StrCat("x", step) : "");
  }
  return text;
}

}  // namespace spindrift::client
