// Who makes a call, and what they may take.
#pragma once

#include <cstdint>
#include <string>

namespace spindrift::server {

// Each may do what those before it may. A viewer watches their groups' sessions; a user also
// exports those, makes sessions and changes their own; an admin sees and changes anyone's.
enum class Rank { kViewer, kUser, kAdmin };

inline const char* NameOf(Rank rank) {
  return rank == Rank::kViewer ? "viewer" : rank == Rank::kUser ? "user" : "admin";
}

// For all the tokens of one name together.
struct Quota {
  static constexpr int64_t kNone = INT64_MAX / 2;

  int64_t sessions = kNone;
  int64_t memory_bytes = kNone;
  int64_t disk_bytes = kNone;
  // Calls open at once, and calls a second.
  int64_t streams = kNone;
  int64_t rate = kNone;
};

struct Caller {
  // Empty where the server has no tokens.
  std::string name;
  Rank rank = Rank::kAdmin;
};

}  // namespace spindrift::server
