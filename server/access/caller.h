// The identity, role and quota of whoever makes a call.
#pragma once

#include <cstdint>
#include <string>

namespace spindrift::server {

// Each role may do what the roles before it may. A viewer watches the sessions of their groups. A
// user also exports those, creates sessions and changes their own. An admin sees and changes
// anyone's.
enum class AccessRole { kViewer, kUser, kAdmin };

inline const char* NameOf(AccessRole role) {
  return role == AccessRole::kViewer ? "viewer" : role == AccessRole::kUser ? "user" : "admin";
}

// The limits apply to all the tokens of one name together.
struct Quota {
  static constexpr int64_t kUnlimited = INT64_MAX / 2;

  int64_t sessions = kUnlimited;
  int64_t memory_bytes = kUnlimited;
  int64_t disk_bytes = kUnlimited;
  // The number of calls open at once, and of calls per second.
  int64_t streams = kUnlimited;
  int64_t rate = kUnlimited;
};

struct Caller {
  // Empty if the server has no tokens.
  std::string name;
  AccessRole role = AccessRole::kAdmin;
};

}  // namespace spindrift::server
