// Writes the frames of sessions that run on their own, as `spindrift fetch` does.
#pragma once

#include "client/job/job.h"
#include "client/output/json.h"

namespace spindrift::client {

struct Fetched {
  // The session's state at the end of the fetch.
  v1::Session session;
  // The text that replaced {wedge}, and the job after that replacement.
  std::string label;
  JobSpec job;
  std::vector<v1::FrameHeader> frames;
  // It is ABORTED for a session that failed, whose good frames are still written. Such a failure
  // does not stop the other sessions from being fetched.
  absl::Status outcome;
};

// Uses the job's outputs. Without `waits`, it fetches only the frames that already exist.
absl::StatusOr<std::vector<Fetched>> Fetch(const Client& client,
                                           const std::vector<v1::Session>& sessions,
                                           const JobSpec& job, bool waits, const JobHooks& hooks);

// Returns the wedge's values by scene path. A value that parses as a number becomes a JSON number.
JsonObject WedgeValues(const v1::Wedge& wedge);

}  // namespace spindrift::client
