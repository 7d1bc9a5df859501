// The certificate chain and private key that both ports present.
#pragma once

#include <string>

#include <absl/status/statusor.h>

namespace spindrift::server {

struct TlsIdentity {
  // Checks that both files are PEM and that the key belongs to the certificate, so that a mistake
  // is reported by name at startup and not as a failed handshake.
  static absl::StatusOr<TlsIdentity> Load(const std::string& certificate_file,
                                          const std::string& key_file);

  std::string certificate_chain, private_key;
};

}  // namespace spindrift::server
