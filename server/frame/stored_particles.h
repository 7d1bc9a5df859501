// The particles of one frame, stored chunk by chunk in an unlinked file. A session can thus write
// frames and checkpoints on demand without holding them in memory. Thread-safe once it is filled.
#pragma once

#include <memory>
#include <vector>

#include "gpu/particles/host_particles.h"
#include "proto/files/file.h"

namespace spindrift::server {

class StoredParticles {
 public:
  static absl::StatusOr<std::unique_ptr<StoredParticles>> Create(
      const std::filesystem::path& folder);

  // `rows` is the output of PackRows.
  absl::Status Add(std::string_view rows, bool are_hidden);
  // The first `shown` particles appear in frames, and the rest are hidden.
  absl::Status Add(const HostParticles& particles, int64_t shown);

  int64_t count() const { return count_; }
  int64_t hidden() const { return hidden_; }
  int32_t chunks() const { return static_cast<int32_t>(chunks_.size()); }
  // The chunks that appear in frames come first, in the order in which they were added.
  int32_t shown_chunks() const { return shown_chunks_; }
  absl::StatusOr<HostParticles> Read(int32_t chunk) const;

 private:
  struct Chunk {
    int64_t offset, bytes;
  };

  StoredParticles() = default;

  std::filesystem::path folder_;
  wire::Descriptor file_;
  std::vector<Chunk> chunks_;
  int32_t shown_chunks_ = 0;
  int64_t count_ = 0, hidden_ = 0, bytes_ = 0;
};

}  // namespace spindrift::server
