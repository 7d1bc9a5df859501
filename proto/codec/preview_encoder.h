// From a lossless frame to a preview.
//
// A preview promises no order, so the order is free to carry the positions: sorted along the Morton
// curve of a fine grid, particles are stored as the gaps between their keys. That costs about
// log2(cells a particle) + 1.5 bits each, and brings like attribute values together.
#pragma once

#include <vector>

#include <absl/status/statusor.h>

#include "proto/rpc/frame.h"
#include "spindrift/v1/preview.pb.h"

namespace spindrift::wire {

// Checks a client's options, and fills in the defaults.
absl::StatusOr<v1::PreviewOptions> ResolvePreviewOptions(v1::PreviewOptions options);

// Whether EncodePreview reads the values of a column. It needs only the names of the others.
bool PreviewReads(const v1::PreviewOptions& options, const std::string& column);

// Beside the frame's columns, the attributes may be `speed` and `partition`. Blocks are smallest
// where particles that are close in the frame's order are close in space.
absl::StatusOr<std::vector<v1::PreviewPart>> EncodePreview(const Frame& frame, double spacing,
                                                           const v1::PreviewOptions& options);

}  // namespace spindrift::wire
