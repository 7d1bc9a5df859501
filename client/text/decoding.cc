#include "client/text/decoding.h"

#include <iconv.h>

#include <algorithm>
#include <charconv>

#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include "status_macros.h"

namespace spindrift::client {
namespace {

// `before` is the UTF-8 text that precedes the fault.
absl::Status EncodingError(std::string_view before, const char* problem) {
  const size_t column = before.size() - (before.rfind('\n') + 1) + 1;
  return absl::InvalidArgumentError(absl::StrFormat(
      ":%d:%d: %s; save the file as UTF-8", std::ranges::count(before, '\n') + 1, column, problem));
}

// iconv takes the byte order from the byte-order mark, and drops the mark.
absl::StatusOr<std::string> Utf16ToUtf8(std::string bytes) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) == -1)
    return EncodingError("", "this machine's C library cannot read UTF-16");
  // Two bytes of UTF-16 become at most three of UTF-8.
  std::string text(bytes.size() / 2 * 3, '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  text.resize(text.size() - out_left);
  if (in_left > 0) return EncodingError(text, "this is not valid UTF-16, or is cut short");
  return text;
}

bool IsBlank(char c) { return static_cast<unsigned char>(c) <= ' '; }

}  // namespace

absl::StatusOr<std::string> DecodeText(std::string bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    ASSIGN_OR_RETURN(bytes, Utf16ToUtf8(std::move(bytes)));
  }
  while (bytes.starts_with(kUtf8ByteOrderMark)) bytes.erase(0, kUtf8ByteOrderMark.size());
  // Zero bytes further on are allowed, because some exporters pad names and files with them.
  if (const size_t zero = bytes.substr(0, 2).find('\0'); zero != std::string::npos) {
    return EncodingError(bytes.substr(0, zero),
                         "there is a zero byte, as in UTF-32 or in UTF-16 without a byte-order "
                         "mark, and those are not read");
  }
  if (bytes.find('\r') == std::string::npos) return bytes;
  return absl::StrReplaceAll(bytes, {{"\r\r\n", "\n"}, {"\r\n", "\n"}, {"\r", "\n"}});
}

std::optional<double> ParseNumber(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
  if (error != std::errc() || end != word.end()) return std::nullopt;
  return value;
}

std::string Quoted(std::string_view word) {
  constexpr size_t kMaxBytes = 60;
  return "\"" + absl::Utf8SafeCHexEscape(std::string(word.substr(0, kMaxBytes))) +
         (word.size() > kMaxBytes ? "...\"" : "\"");
}

std::string_view WordReader::Next() {
  size_t start = 0;
  int lines = 0;
  for (; start < rest_.size() && IsBlank(rest_[start]); ++start)
    lines += rest_[start] == '\n' ? 1 : 0;
  size_t end = start;
  while (end < rest_.size() && !IsBlank(rest_[end])) ++end;
  if (end > start) line_ += lines;
  const std::string_view word = rest_.substr(start, end - start);
  rest_.remove_prefix(end);
  return word;
}

void WordReader::SkipLine() { rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size())); }

}  // namespace spindrift::client
