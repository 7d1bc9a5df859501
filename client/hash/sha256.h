#pragma once

#include <array>
#include <string>
#include <string_view>

#include <absl/strings/escaping.h>
#include <openssl/sha.h>

namespace spindrift::client {

// Returns the SHA-256 of `bytes` in lower-case hexadecimal, the form in which it names an asset.
inline std::string Sha256Hex(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest;
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

}  // namespace spindrift::client
