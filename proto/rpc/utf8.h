// Protobuf requires every `string` field to be UTF-8. A message that breaks the rule is sent, and
// then fails to parse at the other end.
#pragma once

#include <string>
#include <string_view>

namespace spindrift::wire {

bool IsUtf8(std::string_view text);

// Replaces each byte that is not part of a valid UTF-8 sequence with a question mark.
std::string ReplaceInvalidUtf8(std::string text);

}  // namespace spindrift::wire
