#pragma once

#include <string>
#include <string_view>

namespace spindrift::server {

// Returns the text as a JSON string, with its quotes. Bytes that are not UTF-8 become "?".
std::string JsonString(std::string_view text);

}  // namespace spindrift::server
