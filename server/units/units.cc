#include "server/units/units.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>

namespace spindrift::server {

absl::StatusOr<int64_t> ParseBytes(const std::string& text) {
  const size_t split = std::min(text.find_first_not_of("0123456789. "), text.size());
  const std::string unit = absl::AsciiStrToLower(text.substr(split));
  double bytes = 0;
  bool valid = absl::SimpleAtod(text.substr(0, split), &bytes);
  if (!unit.empty() && unit != "b") {
    const size_t power = std::string_view("kmgt").find(unit[0]);
    const std::string rest = unit.substr(1);
    valid = valid && power != std::string::npos && (rest.empty() || rest == "ib" || rest == "b");
    for (size_t i = 0; valid && i <= power; ++i) bytes *= rest == "b" ? 1000 : 1024;
  }
  if (valid && bytes >= 1 && bytes < 1e18) return static_cast<int64_t>(bytes);
  return absl::InvalidArgumentError("\"" + text + "\" is not a size such as 8GiB or 512MiB");
}

absl::StatusOr<absl::Duration> ParseTime(const std::string& text) {
  if (text == "never") return absl::InfiniteDuration();
  absl::Duration time;
  const bool is_days = text.ends_with('d');
  if (double count = 0; absl::SimpleAtod(text.substr(0, text.size() - (is_days ? 1 : 0)), &count)) {
    if (count > 0) time = is_days ? absl::Hours(24 * count) : absl::Seconds(count);
  } else if (!absl::ParseDuration(text, &time)) {
    time = absl::ZeroDuration();
  }
  if (time > absl::ZeroDuration()) return time;
  return absl::InvalidArgumentError("\"" + text + "\" is not a time such as 30s, 2h, 14d or never");
}

std::string SizeText(int64_t bytes) {
  auto size = static_cast<double>(bytes) / 1024;
  int unit = 0;
  for (; size >= 1000 && unit < 3; ++unit) size /= 1024;
  return absl::StrFormat("%.3g %ciB", size, "KMGT"[unit]);
}

}  // namespace spindrift::server
