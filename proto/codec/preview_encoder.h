// Encodes a lossless frame as a preview.
//
// A preview promises no particle order, so the order can carry the positions. Particles are sorted
// along the Morton curve of a fine grid, and stored as the gaps between their keys. That costs
// about log2(cells per particle) + 1.5 bits each, and makes similar attribute values adjacent.
#pragma once

#include <vector>

#include <absl/status/statusor.h>

#include "proto/rpc/frame.h"
#include "spindrift/v1/preview.pb.h"

namespace spindrift::wire {

// Checks a client's options, and fills in the defaults.
absl::StatusOr<v1::PreviewOptions> ResolvePreviewOptions(v1::PreviewOptions options);

// Returns whether EncodePreview reads a column's values. It needs only the names of the other
// columns.
bool PreviewReads(const v1::PreviewOptions& options, const std::string& column);

// Besides the frame's columns, the attributes may be `speed` and `partition`. Blocks are smallest
// when particles that are close in the frame's order are also close in space.
absl::StatusOr<std::vector<v1::PreviewPart>> EncodePreview(const Frame& frame, double spacing,
                                                           const v1::PreviewOptions& options);

}  // namespace spindrift::wire
