// Turns a client's request into the record of a new session, without reserving the session's
// memory.
#pragma once

#include "server/session/session.h"

namespace spindrift::server {

struct SessionPlan {
  static absl::StatusOr<SessionPlan> Make(const std::string& owner,
                                          const v1::CreateSessionRequest& request,
                                          const ServerResources& resources);

  v1::SessionRecord record;
  std::shared_ptr<const Take> take;
};

// Calls Take::Edited within the memory that `owner` may use.
absl::StatusOr<std::shared_ptr<const Take>> EditedTake(const Take& take,
                                                       const v1::EditSessionRequest& request,
                                                       int32_t now, Scheduler& scheduler,
                                                       const std::string& owner);

// Returns the request that creates the fork for `owner`.
absl::StatusOr<v1::CreateSessionRequest> RequestForFork(Session& source,
                                                        const v1::ForkSessionRequest& request,
                                                        Scheduler& scheduler,
                                                        const std::string& owner);

// Returns the same id for the same owner and key. With an empty `key` the id is random, so that a
// client of an earlier server at this address cannot reach a stranger's session.
std::string IdFor(const std::string& owner, const std::string& key);

}  // namespace spindrift::server
