#include "client/cache/cache_writer.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "client/cache/between.h"
#include "client/cache/usd_tools.h"
#include "proto/files/file.h"

namespace spindrift::client {

namespace fs = std::filesystem;

std::string CacheOptions::Describe() const {
  std::string text;
  if (space.is_z_up.value_or(false)) text += " up z";
  if (space.unit_metres) absl::StrAppend(&text, " unit ", *space.unit_metres);
  if (samples > 1) absl::StrAppend(&text, " samples ", samples);
  if (voxel_size > 0) absl::StrAppend(&text, " voxel ", voxel_size);
  return text;
}

absl::StatusOr<CacheWriter> CacheWriter::Make(const CacheFormat& format, const FilePattern& pattern,
                                              const std::string& object, Shot shot,
                                              const CacheOptions& options, int32_t first,
                                              int32_t last) {
  if (format.naming != CacheFormat::Naming::kPattern) {
    if (shot.fps * options.samples > kTicksASecond)
      return absl::InvalidArgumentError("Maya's caches hold at most 6000 samples a second");
    if (std::max(-TickOf(first, shot.fps), TickOf(last, shot.fps)) > INT32_MAX)
      return absl::InvalidArgumentError("Maya's caches hold no time beyond 99 hours");
  }
  CacheWriter writer(format, CacheNames(format, pattern, object, shot.fps));
  writer.context_ = {std::move(shot), options.space.Over({.unit_metres = format.unit_metres}),
                     fs::path(writer.names_.stem()).filename(), options.voxel_size};
  writer.samples_ = options.samples;
  writer.first_ = first;
  writer.last_ = last;
  if (const std::string path = writer.names_.Path(first);
      pattern.has_frame() && path != pattern.Path(first, object))
    writer.remark_ =
        absl::StrCat("Maya finds a cache by its own names, so frame ", first, " is ", path);
  return writer;
}

std::string CacheWriter::IndexPath() const {
  const bool has_index = format_->write_index != nullptr && names_.is_sequence();
  return has_index ? names_.stem() + format_->index_suffix : "";
}

absl::Status CacheWriter::CheckApartFrom(const CacheWriter& other) const {
  for (const auto& [own, theirs] : {std::pair(names_.Path(first_), other.names_.Path(first_)),
                                    {IndexPath(), other.IndexPath()}}) {
    if (!own.empty() && own == theirs)
      return absl::InvalidArgumentError(own + " would be written twice");
  }
  return absl::OkStatus();
}

absl::Status CacheWriter::CheckTools() const {
  return format_->is_crate ? CheckUsdcat() : absl::OkStatus();
}

void CacheWriter::SetInstance(int32_t object, Cloud mesh) {
  const auto found = std::ranges::find(context_.shot.objects, object, &Shot::Object::index);
  if (found == context_.shot.objects.end()) return;
  ChangeSpace(mesh, {}, context_.space);
  found->instance = std::move(mesh);
}

double CacheWriter::FrameOf(int32_t frame, int sample) const {
  return frame - 1.0 + static_cast<double>(sample) / samples_;
}

absl::Status CacheWriter::Write(int32_t frame, Cloud cloud, const Notify& notify) {
  if (!remark_.empty()) notify(std::exchange(remark_, ""));
  const std::span<const int64_t> ids = cloud.Values<int64_t>("id", 1);
  if (format_->has_narrow_ids && !ids.empty() && std::ranges::max(ids) > INT32_MAX &&
      !std::exchange(has_warned_of_ids_, true)) {
    notify(absl::StrCat("ids have outgrown the 31 bits of ", format_->extension,
                        ", and from here on they repeat in the files"));
  }
  for (int sample = 1; previous_ && previous_->first + int64_t{1} == frame && sample < samples_;
       ++sample) {
    RETURN_IF_ERROR(
        WriteSample(FrameOf(frame, sample),
                    Between(previous_->second, cloud, static_cast<double>(sample) / samples_,
                            context_.shot.time_scale / context_.shot.fps)));
  }
  if (samples_ > 1) Follow(frame, cloud);
  RETURN_IF_ERROR(WriteSample(frame, std::move(cloud)));
  const absl::Time start = absl::Now();
  if (start < index_is_due_) return absl::OkStatus();
  RETURN_IF_ERROR(UpdateIndex());
  // However long the sequence grows, its index takes a small share of the time.
  index_is_due_ = absl::Now() + absl::Seconds(1) + 50 * (absl::Now() - start);
  return absl::OkStatus();
}

absl::Status CacheWriter::WriteSample(double frame, Cloud cloud) {
  const Shot& shot = context_.shot;
  if (!format_->is_verbatim) {
    if (shot.radius > 0 && cloud.Find("radius") == nullptr) {
      cloud.channels.push_back(
          {"radius", 1, std::vector(cloud.count, static_cast<float>(shot.radius))});
    }
    for (const char* rate : {"velocity", "spin"}) {
      for (float& value : cloud.Edit<float>(rate, 3)) value *= static_cast<float>(shot.time_scale);
    }
  }
  ChangeSpace(cloud, {}, context_.space);
  blank_ = cloud.Select({});
  return WriteFile(names_.Path(frame), [&](ByteWriter& out) {
    format_->write(std::move(cloud), frame, context_, out);
  });
}

absl::Status CacheWriter::WriteFile(const std::string& path,
                                    absl::FunctionRef<void(ByteWriter&)> fill) const {
  const auto write = [&](const fs::path& place, bool durable) -> absl::Status {
    ASSIGN_OR_RETURN(wire::AtomicFile file, wire::AtomicFile::Create(place));
    absl::Status stored;
    ByteWriter out([&](std::string_view bytes) { return stored = file.Write(bytes); });
    fill(out);
    const absl::Status written = out.Finish();
    // The file's own errors name it.
    RETURN_IF_ERROR(stored);
    return written.ok() ? file.Commit(durable) : wire::Prefixed(path + ": ", written);
  };
  if (!format_->is_crate) return write(path, /*durable=*/true);
  return WriteCrate(path, [&](const fs::path& text) { return write(text, /*durable=*/false); });
}

bool CacheWriter::HasSamplesAfter(int32_t frame) const {
  std::error_code error;
  for (int sample = 1; sample < samples_; ++sample) {
    if (!fs::exists(names_.Path(FrameOf(frame + 1, sample)), error)) return false;
  }
  return true;
}

void CacheWriter::Discard(int32_t frame) {
  std::error_code ignored;
  for (int sample = names_.is_sequence() ? 1 : samples_; sample <= samples_; ++sample)
    fs::remove(names_.Path(FrameOf(frame, sample)), ignored);
  index_is_due_ = absl::InfinitePast();
  if (previous_ && previous_->first >= frame) previous_.reset();
}

std::vector<CacheIndex::Entry> CacheWriter::Entries() const {
  const fs::path folder = fs::path(names_.stem()).parent_path();
  std::vector<CacheIndex::Entry> entries;
  for (const int32_t frame : names_.FramesOnDisk()) {
    if (frame < first_ || frame > last_) continue;
    for (int sample = frame > first_ ? 1 : samples_; sample <= samples_; ++sample) {
      const fs::path path = names_.Path(FrameOf(frame, sample));
      if (std::error_code error; sample == samples_ || fs::exists(path, error))
        entries.push_back({FrameOf(frame, sample), path.lexically_relative(folder)});
    }
  }
  return entries;
}

absl::Status CacheWriter::UpdateIndex() {
  if (!blank_ || IndexPath().empty()) return absl::OkStatus();
  const auto write = [&](const std::string& suffix, absl::FunctionRef<void(ByteWriter&)> fill) {
    return WriteFile(names_.stem() + suffix, fill);
  };
  // Farm tasks share the index. Whichever writes it last looks again, and so misses no task's
  // frames.
  std::vector<CacheIndex::Entry> listed;
  std::vector<CacheIndex::Entry> there = Entries();
  if (std::error_code ignored; there.empty()) fs::remove(IndexPath(), ignored);
  for (int attempt = 0; attempt < 8 && !there.empty() && there != listed; ++attempt) {
    RETURN_IF_ERROR(format_->write_index(
        {context_, *blank_, there, format_->extension, format_->index_suffix, write}));
    listed = std::exchange(there, Entries());
  }
  return absl::OkStatus();
}

}  // namespace spindrift::client
