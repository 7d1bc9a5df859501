#include "client/output/file_content.h"

#include <xxhash.h>

#include "proto/files/record_file.h"
#include "proto/rpc/protocol.h"

namespace spindrift::client {

uint64_t DigestOf(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::optional<uint64_t> DigestOfFiles(std::span<const std::string> paths) {
  // Checkpoints store these digests, so this size is part of their format.
  constexpr size_t kPieceBytes = 1 << 18;
  uint64_t digest = 0;
  std::string piece;
  for (const std::string& path : paths) {
    const wire::Descriptor file = OpenIfFile(path);
    for (bool is_first = true; is_first || piece.size() == kPieceBytes; is_first = false) {
      piece.clear();
      if (!wire::ReadSome(file, path, kPieceBytes, piece).ok() || (is_first && piece.empty()))
        return std::nullopt;
      digest = XXH3_64bits_withSeed(piece.data(), piece.size(), digest);
    }
  }
  return digest | 1;
}

wire::Descriptor OpenIfFile(const std::filesystem::path& path) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error))
    return wire::Descriptor();
  return wire::OpenToRead(path).value_or(wire::Descriptor());
}

std::string HeadOf(const std::filesystem::path& path, size_t bytes) {
  std::string head;
  return wire::ReadSome(OpenIfFile(path), path, bytes, head).ok() ? head : "";
}

bool IsRecordFile(const std::filesystem::path& path) {
  return HeadOf(path, wire::kRecordMagic.size()) == wire::kRecordMagic;
}

bool StartsWithFile(const std::filesystem::path& path, const wire::Descriptor& start) {
  const wire::Descriptor whole = OpenIfFile(path);
  for (std::string expected, found;; expected.clear(), found.clear()) {
    if (!wire::ReadSome(start, path, wire::kChunkBytes, expected).ok() ||
        !wire::ReadSome(whole, path, expected.size(), found).ok() || found != expected)
      return false;
    if (expected.size() < wire::kChunkBytes) return true;
  }
}

}  // namespace spindrift::client
