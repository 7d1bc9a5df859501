#include "proto/rpc/text.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <google/protobuf/stubs/common.h>

namespace spindrift::wire {

std::string AsUtf8(std::string text) {
  for (size_t at = 0; at < text.size(); ++at) {
    at += google::protobuf::internal::UTF8SpnStructurallyValid({&text[at], text.size() - at});
    if (at < text.size()) text[at] = '?';
  }
  return text;
}

std::string JsonString(std::string_view text) {
  std::string json = "\"";
  for (const char c : AsUtf8(std::string(text))) {
    if (c == '"' || c == '\\') json += '\\';
    absl::ascii_iscntrl(c) ? void(absl::StrAppendFormat(&json, "\\u%04x", c)) : void(json += c);
  }
  return json + '"';
}

bool IsToken(std::string_view text) {
  return !text.empty() && text.size() <= 4096 && std::ranges::all_of(text, absl::ascii_isgraph);
}

}  // namespace spindrift::wire
