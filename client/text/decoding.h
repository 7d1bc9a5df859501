// Decodes and tokenises text files, as editors and exporters save them.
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

// Parses the whole of `word` as a decimal number, in any locale. Infinities and NaN are accepted.
std::optional<double> ParseNumber(std::string_view word);

// Returns `word` in quotes, escaped and shortened for use in a message.
std::string Quoted(std::string_view word);

// Splits text into words, keeping count of lines.
class WordReader {
 public:
  explicit WordReader(std::string_view text, int first_line = 1) : rest_(text), line_(first_line) {}

  // Returns an empty word at the end of the text.
  std::string_view Next();
  void SkipLine();
  int line() const { return line_; }

 private:
  std::string_view rest_;
  int line_;
};

}  // namespace spindrift::client
