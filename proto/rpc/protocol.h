// Numbers and names that both ends of the wire agree on.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include <absl/strings/ascii.h>

#include "spindrift/v1/frame.pb.h"

namespace spindrift::wire {

inline constexpr const char* kRelease = SPINDRIFT_RELEASE;

inline constexpr int64_t kMaxSceneBytes = int64_t{16} << 20;
inline constexpr int kMaxSceneDepth = 64;
inline constexpr int64_t kMaxAssetBytes = int64_t{1} << 30;
// This limit is for one deforming mesh, summed over all its keyframes.
inline constexpr int64_t kMaxKeyedVertices = 200'000'000;
// This limit is for each rank.
inline constexpr int kMaxPartitions = 256;
inline constexpr int kMaxEdits = 100'000;

// Frames, checkpoints and assets travel in pieces of about this size.
inline constexpr int64_t kChunkBytes = 1 << 20;
// This is above gRPC's default only so that the largest scene fits.
inline constexpr int kMaxMessageBytes = 96 << 20;

// Clients ping this often during a call; servers allow twice the rate.
inline constexpr int kKeepaliveMilliseconds = 20'000;

inline constexpr const char* kScenePathMetadata = "spindrift-scene-path";
inline constexpr const char* kRetryMetadata = "spindrift-retry-ms";
inline constexpr const char* kTokenMetadata = "authorization";

// The value of Session.waiting_for under backpressure from SessionOptions.max_backlog_frames.
inline constexpr const char* kWaitingForReader = "its client to take frames";

inline constexpr int kCaptureVersion = 2;

inline constexpr size_t kMaxTokenBytes = 4096;

// Whether the text can be an access token, which is one word of printable ASCII.
inline bool IsToken(std::string_view text) {
  return !text.empty() && text.size() <= kMaxTokenBytes &&
         std::ranges::all_of(text, absl::ascii_isgraph);
}

// Returns the bytes per particle in a column, or zero for a type that this release does not know.
inline int64_t BytesPerParticle(const v1::Column& column) {
  const bool narrow = column.type() == v1::Column::FLOAT32 || column.type() == v1::Column::INT32;
  return int64_t{narrow ? 4 : column.type() == v1::Column::INT64 ? 8 : 0} * column.components();
}

}  // namespace spindrift::wire
