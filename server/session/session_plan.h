// From a client's request to the record of a new session. Nothing here takes a session's memory.
#pragma once

#include "server/session/session.h"

namespace spindrift::server {

struct SessionPlan {
  static absl::StatusOr<SessionPlan> Make(const std::string& owner,
                                          const v1::CreateSessionRequest& request,
                                          const Facilities& facilities);

  v1::SessionRecord record;
  std::shared_ptr<const Take> take;
};

// Take::Edited, within the memory that `owner` may have.
absl::StatusOr<std::shared_ptr<const Take>> EditedTake(const Take& take,
                                                       const v1::EditSessionRequest& request,
                                                       int32_t now, Scheduler& scheduler,
                                                       const std::string& owner);

// The request that makes the fork for `owner`.
absl::StatusOr<v1::CreateSessionRequest> RequestForFork(Session& source,
                                                        const v1::ForkSessionRequest& request,
                                                        Scheduler& scheduler,
                                                        const std::string& owner);

// The same for the same two. With an empty `key` it is random, so that a client of an earlier
// server at this address cannot reach a stranger's session.
std::string IdFor(const std::string& owner, const std::string& key);

}  // namespace spindrift::server
