#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace spindrift::server {

// The hash that names assets.
class Sha256 {
 public:
  Sha256();

  Sha256& Add(std::string_view bytes);
  // Returns the digest in lower-case hexadecimal. Nothing may be added afterwards.
  std::string Finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace spindrift::server
