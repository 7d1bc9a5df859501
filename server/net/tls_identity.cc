#include "server/net/tls_identity.h"

#include <memory>

#include <absl/strings/str_cat.h>
#include <openssl/ssl.h>

#include "proto/files/file.h"
#include "status_macros.h"

namespace spindrift::server {

absl::StatusOr<TlsIdentity> TlsIdentity::Load(const std::string& certificate_file,
                                              const std::string& key_file) {
  constexpr int64_t kMaxPemBytes = 1 << 20;
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context(SSL_CTX_new(TLS_server_method()),
                                                             SSL_CTX_free);
  // A service has no terminal on which to ask for a passphrase.
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(context.get(), certificate_file.c_str()) != 1) {
    return absl::InvalidArgumentError("--tls-cert " + certificate_file +
                                      " is not a certificate in PEM");
  }
  if (SSL_CTX_use_PrivateKey_file(context.get(), key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    return absl::InvalidArgumentError(absl::StrCat("--tls-key ", key_file, " is not the key of ",
                                                   certificate_file,
                                                   ", in PEM and without a passphrase"));
  }
  TlsIdentity identity;
  ASSIGN_OR_RETURN(identity.certificate_chain, wire::ReadFile(certificate_file, kMaxPemBytes));
  ASSIGN_OR_RETURN(identity.private_key, wire::ReadFile(key_file, kMaxPemBytes));
  return identity;
}

}  // namespace spindrift::server
