#include "client/text/decoding.h"

#include <charconv>
#include <cstdint>

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

namespace spindrift::client {
namespace {

using namespace std::string_view_literals;

void AppendUtf8(uint32_t code, std::string& text) {
  const int extra = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(extra == 0 ? code : 0xFF80 >> extra | code >> 6 * extra);
  for (int i = extra - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> 6 * i & 0x3F));
}

std::string FromWide(std::string_view bytes, size_t width, bool big_endian) {
  const auto unit = [&](size_t at) {
    uint32_t value = 0;
    for (size_t i = 0; i < width; ++i) {
      value = value << 8 | static_cast<uint8_t>(bytes[at + (big_endian ? i : width - 1 - i)]);
    }
    return value;
  };
  std::string text;
  for (size_t at = 0; at + width <= bytes.size(); at += width) {
    uint32_t code = unit(at);
    if (code >> 10 == 0x36 && at + 2 * width <= bytes.size() && unit(at + width) >> 10 == 0x37) {
      at += width;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit(at) & 0x3FF));
    }
    AppendUtf8(code, text);
  }
  return text;
}

bool IsBlank(char c) { return static_cast<unsigned char>(c) <= ' '; }

}  // namespace

std::string DecodeText(std::string bytes) {
  // Without a mark, the zeros around a first character that is ASCII give the encoding away.
  const auto zeros_are = [&](std::string_view pattern) {
    for (size_t i = 0; i < pattern.size(); ++i) {
      if (i >= bytes.size() || (bytes[i] == 0) != (pattern[i] == '0')) return false;
    }
    return true;
  };
  if (bytes.starts_with("\xFF\xFE\0\0"sv) || zeros_are("x000")) {
    bytes = FromWide(bytes, 4, /*big_endian=*/false);
  } else if (bytes.starts_with("\0\0\xFE\xFF"sv) || zeros_are("000x")) {
    bytes = FromWide(bytes, 4, /*big_endian=*/true);
  } else if (bytes.starts_with("\xFF\xFE") || zeros_are("x0")) {
    bytes = FromWide(bytes, 2, /*big_endian=*/false);
  } else if (bytes.starts_with("\xFE\xFF") || zeros_are("0x")) {
    bytes = FromWide(bytes, 2, /*big_endian=*/true);
  }
  while (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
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
  constexpr size_t kLongest = 60;
  return "\"" + absl::Utf8SafeCHexEscape(std::string(word.substr(0, kLongest))) +
         (word.size() > kLongest ? "...\"" : "\"");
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
