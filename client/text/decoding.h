// Text as editors and exporters save it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace spindrift::client {

inline constexpr std::string_view kUtf8ByteOrderMark = "\xEF\xBB\xBF";

// Returns a text file's content as UTF-8, without a byte-order mark and with \n ending every line.
// The file is UTF-16 if its byte-order mark says so, and otherwise UTF-8; nothing is guessed. Bytes
// that are not valid UTF-8 pass through, since they are harmless in a comment. Errors read
// ":LINE:COLUMN: problem", to follow the file's name.
absl::StatusOr<std::string> DecodeText(std::string bytes);

// The whole of `word` as a decimal number, whatever the locale. Infinities and NaN count.
std::optional<double> ParseNumber(std::string_view word);

// `word` in quotes, made safe and short enough for a message.
std::string Quoted(std::string_view word);

// Splits text into words, keeping count of lines.
class WordReader {
 public:
  explicit WordReader(std::string_view text, int first_line = 1) : rest_(text), line_(first_line) {}

  // Empty at the end.
  std::string_view Next();
  void SkipLine();
  int line() const { return line_; }

 private:
  std::string_view rest_;
  int line_;
};

}  // namespace spindrift::client
