// What the preview encoder and decoder share. preview.proto defines the format.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>
#include <google/protobuf/message_lite.h>

namespace spindrift::wire {

inline constexpr int kBlockParticles = 1 << 16;
inline constexpr int kBlockCells = 1 << 16;
inline constexpr int kKeyBits = 48;
inline constexpr int kMaxComponents = 16;

using Cell = std::array<int32_t, 3>;

// Moves bit i of 16 to bit 3i.
inline uint64_t SpreadBits(uint64_t bits) {
  bits = (bits | bits << 16) & 0x0000FF0000FF;
  bits = (bits | bits << 8) & 0x00F00F00F00F;
  bits = (bits | bits << 4) & 0x0C30C30C30C3;
  return (bits | bits << 2) & 0x249249249249;
}

// Undoes SpreadBits, and ignores the bits in between.
inline int32_t GatherBits(uint64_t bits) {
  bits &= 0x249249249249;
  bits = (bits | bits >> 2) & 0x0C30C30C30C3;
  bits = (bits | bits >> 4) & 0x00F00F00F00F;
  bits = (bits | bits >> 8) & 0x0000FF0000FF;
  return static_cast<int32_t>((bits | bits >> 16) & 0xFFFF);
}

inline absl::Status DamagedPreview(const std::string& how) {
  return absl::DataLossError("a preview frame is damaged: " + how);
}

// A part is a serialised message followed by its CRC-32.
std::string SerializeWithCrc(const google::protobuf::MessageLite& message);
absl::Status ParseWithCrc(std::string_view bytes, google::protobuf::MessageLite& message);

std::string Compress(std::string_view bytes);
// Fails unless the result has exactly `size` bytes.
absl::StatusOr<std::string> Decompress(std::string_view compressed, size_t size);

}  // namespace spindrift::wire
