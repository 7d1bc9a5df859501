#include "server/frame/stored_particles.h"

#include <fcntl.h>
#include <unistd.h>

#include "server/frame/particle_rows.h"

namespace spindrift::server {

absl::StatusOr<std::unique_ptr<StoredParticles>> StoredParticles::Create(
    const std::filesystem::path& folder) {
  RETURN_IF_ERROR(wire::MakeFolders(folder));
  std::unique_ptr<StoredParticles> stored(new StoredParticles);
  stored->folder_ = folder;
  std::string path = folder / ".spindrift-XXXXXX";
  stored->file_ = wire::Descriptor(mkostemp(path.data(), O_CLOEXEC));
  if (!stored->file_.is_open()) return wire::FileError("make a file in", folder, errno);
  unlink(path.c_str());
  return stored;
}

absl::Status StoredParticles::Add(std::string_view rows, bool are_hidden) {
  RETURN_IF_ERROR(wire::WriteAll(file_, folder_, rows));
  chunks_.insert(are_hidden ? chunks_.end() : chunks_.begin() + shown_chunks_++,
                 {bytes_, std::ssize(rows)});
  bytes_ += std::ssize(rows);
  count_ += CountPacked(rows);
  if (are_hidden) hidden_ += CountPacked(rows);
  return absl::OkStatus();
}

absl::Status StoredParticles::Add(const HostParticles& particles, int64_t shown) {
  if (shown > 0) RETURN_IF_ERROR(Add(PackRows(particles, 0, shown), /*are_hidden=*/false));
  if (shown == particles.count) return absl::OkStatus();
  return Add(PackRows(particles, shown, particles.count - shown), /*are_hidden=*/true);
}

absl::StatusOr<HostParticles> StoredParticles::Read(int32_t chunk) const {
  std::string rows(chunks_[chunk].bytes, 0);
  const ssize_t got = pread(file_.get(), rows.data(), rows.size(), chunks_[chunk].offset);
  if (got != std::ssize(rows))
    return wire::FileError("read a frame's particles in", folder_, got < 0 ? errno : EIO);
  HostParticles particles;
  AppendPacked(rows, particles);
  return particles;
}

}  // namespace spindrift::server
