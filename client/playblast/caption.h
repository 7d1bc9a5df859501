// Draws text in a playblast's corners. It needs no font file, which a farm machine may lack.
#pragma once

#include <string_view>

#include "client/playblast/picture.h"

namespace spindrift::client {

enum class Corner { kBottomLeft, kBottomRight };

// The font has only the digits, the minus sign and the letters of DRAFT.
void DrawCaption(std::string_view text, Corner corner, const Colour& colour, Picture& picture);

}  // namespace spindrift::client
