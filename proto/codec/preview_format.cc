#include "proto/codec/preview_format.h"

#include <zlib.h>
#include <zstd.h>

#include <cstring>
#include <memory>

namespace spindrift::wire {
namespace {

uint32_t Checksum(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace

std::string SerializeWithCrc(const google::protobuf::MessageLite& message) {
  std::string bytes = message.SerializeAsString();
  const uint32_t sum = Checksum(bytes);
  return bytes.append(reinterpret_cast<const char*>(&sum), sizeof sum);
}

absl::Status ParseWithCrc(std::string_view bytes, google::protobuf::MessageLite& message) {
  uint32_t sum = 0;
  if (bytes.size() < sizeof sum) return DamagedPreview("a part is cut short");
  std::memcpy(&sum, &bytes[bytes.size() - sizeof sum], sizeof sum);
  bytes.remove_suffix(sizeof sum);
  if (sum != Checksum(bytes)) return DamagedPreview("a part fails its checksum");
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return DamagedPreview("a part cannot be parsed");
  }
  return absl::OkStatus();
}

std::string Compress(std::string_view bytes) {
  thread_local const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(),
                                                                                ZSTD_freeCCtx);
  std::string compressed(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size = ZSTD_compressCCtx(context.get(), compressed.data(), compressed.size(),
                                        bytes.data(), bytes.size(), /*compressionLevel=*/1);
  // The buffer has room for the worst case, so the only possible error is running out of memory.
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  compressed.resize(size);
  return compressed;
}

absl::StatusOr<std::string> Decompress(std::string_view compressed, size_t size) {
  std::string bytes(size, '\0');
  if (ZSTD_decompress(bytes.data(), size, compressed.data(), compressed.size()) != size) {
    return DamagedPreview("a block does not expand to its size");
  }
  return bytes;
}

}  // namespace spindrift::wire
