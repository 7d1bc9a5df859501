#include "client/text/byte_size.h"

#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>

namespace spindrift::client {

absl::StatusOr<int64_t> ParseBytes(const std::string& text) {
  static const std::map<std::string, double> multipliers = {
      {"", 1},         {"b", 1},        {"kb", 1e3},     {"mb", 1e6},    {"gb", 1e9},
      {"tb", 1e12},    {"k", 0x1p10},   {"m", 0x1p20},   {"g", 0x1p30},  {"t", 0x1p40},
      {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}};
  // Well inside the range of int64_t.
  constexpr double kMaxBytes = 1e18;
  const std::string digits = text.substr(0, text.find_first_not_of("0123456789. "));
  const auto unit = multipliers.find(absl::AsciiStrToLower(text.substr(digits.size())));
  if (double count = 0; unit != multipliers.end() && absl::SimpleAtod(digits, &count)) {
    const double bytes = count * unit->second;
    if (bytes >= 1 && bytes < kMaxBytes) return static_cast<int64_t>(bytes);
  }
  return absl::InvalidArgumentError(
      absl::StrFormat("\"%s\" is not a size such as 8GiB or 512MiB", text));
}

std::string SizeText(int64_t bytes) {
  auto size = static_cast<double>(bytes);
  for (const char* unit : {"KiB", "MiB", "GiB"}) {
    size /= 1024;
    if (size < 1000) return absl::StrFormat("%.3g %s", size, unit);
  }
  return absl::StrFormat("%.3g TiB", size / 1024);
}

}  // namespace spindrift::client
