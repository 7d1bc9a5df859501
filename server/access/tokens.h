// The token file. Only the tokens' hashes are kept, and no error message quotes the file.
// Thread-safe.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include "server/access/caller.h"

namespace spindrift::server {

// Returns a token of 128 random bits.
std::string NewToken();
// Whether a credential of the form "Bearer TOKEN" carries that token.
bool HasBearerToken(std::optional<std::string_view> credential, std::string_view token);

struct TokenList {
  // A line is: TOKEN [NAME [ROLE]] [group=A,B] [sessions=N] [memory=SIZE] [disk=SIZE] [streams=N]
  // [rate=N]
  static absl::StatusOr<TokenList> Parse(std::string_view text, const std::string& source,
                                         const Quota& defaults);

  std::map<std::string, Caller> by_hash;
  std::map<std::string, Quota> by_name;
  // The groups of each name.
  std::map<std::string, std::set<std::string>> groups;
};

class Tokens {
 public:
  // Without a file, every caller is the same admin, with no quota.
  Tokens(std::string file, const Quota& defaults) : file_(std::move(file)), defaults_(defaults) {}

  bool are_needed() const { return !file_.empty(); }
  // Reads the file, and returns the number of tokens. After an error the earlier tokens stay valid.
  absl::StatusOr<int> Load();

  // `credential` has the form "Bearer TOKEN".
  absl::StatusOr<Caller> Identify(std::optional<std::string_view> credential) const;
  // Whether the caller may see that owner's sessions.
  bool MaySee(const Caller& caller, const std::string& owner) const;
  Quota QuotaOf(const std::string& name) const;

 private:
  const std::string file_;
  const Quota defaults_;
  mutable absl::Mutex mutex_;
  TokenList list_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace spindrift::server
