// Makes, finds, tends and ends the server's sessions. Thread-safe.
#pragma once

#include <map>
#include <memory>

#include <absl/synchronization/notification.h>

#include "server/session/session_plan.h"

namespace spindrift::server {

absl::Status NoSuchSession(const std::string& id);

class SessionTable {
 public:
  // It takes up the sessions that the folder has. `facilities` must outlive it.
  SessionTable(std::filesystem::path folder, const Facilities& facilities);
  ~SessionTable() { Close(); }

  // SessionPlan::Make, for which idle sessions give up their memory if need be.
  absl::StatusOr<SessionPlan> Plan(const std::string& owner,
                                   const v1::CreateSessionRequest& request) const;
  // UNAVAILABLE once Close has been called.
  absl::Status CheckOpen() const;
  // A repeat of a request gives the session that the first one made. With `last_wanted`, a
  // submitted session pauses there.
  absl::StatusOr<std::shared_ptr<Session>> Create(const std::string& owner,
                                                  const v1::CreateSessionRequest& request,
                                                  std::optional<int32_t> last_wanted = {});
  absl::StatusOr<std::shared_ptr<Session>> Fork(const std::string& owner,
                                                const v1::ForkSessionRequest& request);
  absl::StatusOr<std::shared_ptr<Session>> Find(const std::string& id) const;
  // Oldest first.
  std::vector<std::shared_ptr<Session>> List() const;
  absl::Status Delete(const std::string& id);
  Metrics::Census TakeCensus() const;

  // Refuses new sessions, lets the frames that are under way finish for a while, saves every
  // session and stops it. Returns whether every thread has ended.
  bool Close();

 private:
  struct Entry {
    std::string owner;
    // Null while it is being made or deleted.
    std::shared_ptr<Session> session;
    int64_t order;
  };

  void Recover();
  // Null where the id is new, and now taken.
  absl::StatusOr<std::shared_ptr<Session>> Reserve(const std::string& id, const std::string& owner);
  absl::StatusOr<std::shared_ptr<Session>> Start(const std::string& id, const std::string& owner,
                                                 const v1::CreateSessionRequest& request,
                                                 std::optional<int32_t> last_wanted);
  // Returns whether any has left memory.
  bool ParkIdle() const;
  void RunUpkeep();
  void SweepAssets() const;

  const std::filesystem::path folder_;
  const Facilities& facilities_;

  mutable absl::Mutex mutex_;
  std::map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  int64_t made_ ABSL_GUARDED_BY(mutex_) = 0;
  // Deleted, with a thread that has not returned.
  std::vector<std::shared_ptr<Session>> stalled_ ABSL_GUARDED_BY(mutex_);
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  // No session is found after that, or a client would take the answer for the server's return.
  bool has_drained_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Notification upkeep_ends_;
  std::thread upkeep_;
};

}  // namespace spindrift::server
