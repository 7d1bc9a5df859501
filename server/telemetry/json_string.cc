#include "server/telemetry/json_string.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>

#include "proto/rpc/utf8.h"

namespace spindrift::server {

std::string JsonString(std::string_view text) {
  std::string json = "\"";
  for (const char c : wire::ReplaceInvalidUtf8(std::string(text))) {
    if (c == '"' || c == '\\') json += '\\';
    absl::ascii_iscntrl(c) ? void(absl::StrAppendFormat(&json, "\\u%04x", c)) : void(json += c);
  }
  return json + '"';
}

}  // namespace spindrift::server
