// Text as editors and exporters save it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace spindrift::client {

// Converts UTF-16 and UTF-32 to UTF-8, drops a byte-order mark, and ends every line with \n.
// Other bytes pass through unchanged.
std::string DecodeText(std::string bytes);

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
