#include "client/playblast/caption.h"

#include <algorithm>

namespace spindrift::client {
namespace {

constexpr std::string_view kLetters = "0123456789-DRAFT";
constexpr int kHeight = 7;
// The width includes the gap after a letter.
constexpr int kWidth = 6;
// clang-format off
constexpr std::string_view kDots[kHeight] = {
" ###    #    ###  ####     #  #####   ##  #####  ###   ###        ####  ####    #   ##### ##### ",
"#   #  ##   #   #     #   ##  #      #        # #   # #   #       #   # #   #  # #  #       #   ",
"#   #   #       #     #  # #  ####  #        #  #   # #   #       #   # #   # #   # #       #   ",
"#   #   #     ##   ###  #  #      # ####    #    ###   ####  ###  #   # ####  #   # ####    #   ",
"#   #   #    #        # #####     # #   #   #   #   #     #       #   # # #   ##### #       #   ",
"#   #   #   #         #    #  #   # #   #   #   #   #    #        #   # #  #  #   # #       #   ",
" ###   ###  ##### ####     #   ###   ###    #    ###   ##         ####  #   # #   # #       #   "};
// clang-format on

}  // namespace

void DrawCaption(std::string_view text, Corner corner, const Colour& colour, Picture& picture) {
  const int dot = std::max(picture.size.height / 280, 1);
  const int margin = kWidth * dot;
  const int width = static_cast<int>(text.size()) * kWidth * dot;
  const int left = corner == Corner::kBottomLeft ? margin : picture.size.width - margin - width;
  const int top = picture.size.height - margin - kHeight * dot;
  for (int x = std::max(-left, 0); x < width && left + x < picture.size.width; ++x) {
    const size_t letter = kLetters.find(text[x / dot / kWidth]);
    for (int y = 0; letter != std::string_view::npos && y < kHeight * dot; ++y) {
      if (kDots[y / dot][letter * kWidth + x / dot % kWidth] == ' ') continue;
      picture.Blend(picture.Index(left + x, top + y), colour, 1);
    }
  }
}

}  // namespace spindrift::client
