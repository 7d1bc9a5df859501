// Creates, finds and deletes the server's sessions, and runs their housekeeping. Thread-safe.
#pragma once

#include <map>
#include <memory>

#include <absl/synchronization/notification.h>

#include "server/session/session_plan.h"

namespace spindrift::server {

absl::Status NoSuchSession(const std::string& id);

class SessionTable {
 public:
  // Recovers the sessions in the folder. `resources` must outlive the table.
  SessionTable(std::filesystem::path folder, const ServerResources& resources);
  ~SessionTable() { Close(); }

  // Calls SessionPlan::Make, and parks idle sessions if it needs their memory.
  absl::StatusOr<SessionPlan> Plan(const std::string& owner,
                                   const v1::CreateSessionRequest& request) const;
  // Returns UNAVAILABLE once Close has been called.
  absl::Status CheckOpen() const;
  // A repeated request returns the session that the first one created. A submitted session pauses
  // at `last_wanted`, if that is set.
  absl::StatusOr<std::shared_ptr<Session>> Create(const std::string& owner,
                                                  const v1::CreateSessionRequest& request,
                                                  std::optional<int32_t> last_wanted = {});
  absl::StatusOr<std::shared_ptr<Session>> Fork(const std::string& owner,
                                                const v1::ForkSessionRequest& request);
  absl::StatusOr<std::shared_ptr<Session>> Find(const std::string& id) const;
  // Returns the sessions, oldest first.
  std::vector<std::shared_ptr<Session>> List() const;
  absl::Status Delete(const std::string& id);
  Metrics::ServerStats CollectStats() const;

  // Refuses new sessions, gives the frames in progress time to finish, and then saves and stops
  // every session. Returns whether every thread has ended.
  bool Close();

 private:
  struct Entry {
    std::string owner;
    // Null while the session is being created or deleted.
    std::shared_ptr<Session> session;
    int64_t order;
  };

  void Recover();
  // Returns the session if the id is known. Otherwise it reserves the id and returns null.
  absl::StatusOr<std::shared_ptr<Session>> Reserve(const std::string& id, const std::string& owner);
  absl::StatusOr<std::shared_ptr<Session>> Start(const std::string& id, const std::string& owner,
                                                 const v1::CreateSessionRequest& request,
                                                 std::optional<int32_t> last_wanted);
  // Returns whether any session was asked to leave memory.
  bool ParkIdle() const;
  void RunHousekeeping();
  void SweepAssets() const;

  const std::filesystem::path folder_;
  const ServerResources& resources_;

  mutable absl::Mutex mutex_;
  std::map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  int64_t made_ ABSL_GUARDED_BY(mutex_) = 0;
  // Deleted sessions that have a thread which has not returned.
  std::vector<std::shared_ptr<Session>> stalled_ ABSL_GUARDED_BY(mutex_);
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  // Once this is set, Find fails. A client would otherwise take an answer to mean that the server
  // is back.
  bool has_drained_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Notification stop_housekeeping_;
  std::thread housekeeper_;
};

}  // namespace spindrift::server
