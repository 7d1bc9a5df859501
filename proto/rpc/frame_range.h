#pragma once

#include <algorithm>

#include "spindrift/v1/service.pb.h"

namespace spindrift::wire {

// Returns whether any v1::FrameRange in `ranges` contains the frame.
template <class Ranges>
bool InRanges(const Ranges& ranges, int64_t frame) {
  return std::any_of(ranges.begin(), ranges.end(), [&](const v1::FrameRange& range) {
    return frame >= range.first() && frame <= range.last() &&
           (frame - range.first()) % std::max(range.step(), 1) == 0;
  });
}

}  // namespace spindrift::wire
