// Text that must be fit for a message or for JSON, wherever it came from.
#pragma once

#include <string>
#include <string_view>

namespace spindrift::wire {

// Bytes that are not UTF-8 become question marks. A proto3 string with any would not parse.
std::string AsUtf8(std::string text);

// With its quotes.
std::string JsonString(std::string_view text);

// Whether it can be a token: one word of printable ASCII, 4 KiB at most.
bool IsToken(std::string_view text);

}  // namespace spindrift::wire
