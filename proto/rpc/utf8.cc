#include "proto/rpc/utf8.h"

#include <utf8cpp/utf8/core.h>

namespace spindrift::wire {

bool IsUtf8(std::string_view text) { return utf8::is_valid(text.begin(), text.end()); }

std::string ReplaceInvalidUtf8(std::string text) {
  for (auto at = text.begin(); (at = utf8::find_invalid(at, text.end())) != text.end();) *at = '?';
  return text;
}

}  // namespace spindrift::wire
