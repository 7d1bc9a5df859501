// Writes the frames of sessions that run on their own, as `spindrift fetch` does.
#pragma once

#include "client/job/job.h"
#include "client/output/json.h"

namespace spindrift::client {

struct Fetched {
  // As it stood at the end.
  v1::Session session;
  // What {wedge} stood for, and the job with that in place.
  std::string label;
  JobSpec job;
  std::vector<v1::FrameHeader> frames;
  // ABORTED for a session that failed, after its good frames. That keeps no other from being
  // fetched.
  absl::Status outcome;
};

// Uses the job's outputs. Without `waits`, it takes only the frames that are there.
absl::StatusOr<std::vector<Fetched>> Fetch(const Client& client,
                                           const std::vector<v1::Session>& sessions,
                                           const JobSpec& job, bool waits, const JobHooks& hooks);

// By path. Those that are numbers are given as numbers.
JsonObject WedgeValues(const v1::Wedge& wedge);

}  // namespace spindrift::client
