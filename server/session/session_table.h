// Makes, finds and ends the server's sessions, within its memory. Thread-safe.
#pragma once

#include <map>
#include <memory>

#include "server/session/device_roster.h"
#include "server/session/session.h"
#include "server/storage/asset_store.h"

namespace spindrift::server {

class SessionTable {
 public:
  // The roster, the assets and the metrics must outlive the table.
  SessionTable(const DeviceRoster& devices, const AssetStore& assets, Metrics& metrics,
               std::filesystem::path folder, int64_t memory_bytes)
      : devices_(devices),
        assets_(assets),
        metrics_(metrics),
        folder_(std::move(folder)),
        memory_bytes_(memory_bytes) {}

  int64_t memory_bytes() const { return memory_bytes_; }

  absl::StatusOr<v1::SceneSize> Check(const v1::Scene& scene,
                                      const v1::SessionOptions& options) const;
  absl::StatusOr<std::shared_ptr<Session>> Create(const v1::CreateSessionRequest& request);
  absl::StatusOr<std::shared_ptr<Session>> Find(const std::string& id) const;
  // Oldest first.
  std::vector<std::shared_ptr<Session>> List() const;
  absl::Status Delete(const std::string& id);
  // Stops every session, and refuses new ones.
  void Close();

 private:
  struct Entry {
    std::string id;
    int64_t memory_bytes;
    // Null while it is being made.
    std::shared_ptr<Session> session;
  };
  struct Plan {
    std::shared_ptr<const Take> take;
    v1::SessionOptions options;
    v1::SceneSize size;
  };

  absl::StatusOr<Plan> MakePlan(const v1::Scene& scene, const v1::SessionOptions& options) const;
  // Sets memory aside under a new id.
  absl::StatusOr<std::string> Reserve(int64_t bytes);
  // Raises a session's reservation to hold this many particles.
  absl::Status Grow(const std::string& id, const Plan& plan, int64_t particles);
  void Unreserve(const std::string& id);
  absl::StatusOr<std::shared_ptr<Session>> Start(const std::string& id, const Plan& plan,
                                                 const v1::CreateSessionRequest& request);
  absl::StatusOr<wire::CheckpointReader> OpenCheckpoint(
      const v1::CreateSessionRequest& request) const;
  absl::StatusOr<State> Resume(const Plan& plan, const v1::CreateSessionRequest& request) const;

  const DeviceRoster& devices_;
  const AssetStore& assets_;
  Metrics& metrics_;
  const std::filesystem::path folder_;
  const int64_t memory_bytes_;

  mutable absl::Mutex mutex_;
  std::vector<Entry> entries_ ABSL_GUARDED_BY(mutex_);
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace spindrift::server
