#include "client/cache/cache_writer.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "client/cache/between.h"
#include "client/cache/index_seal.h"
#include "client/cache/usd_tools.h"
#include "client/output/file_content.h"
#include "client/output/publish.h"
#include "proto/files/file.h"
#include "proto/files/work_folder.h"

namespace spindrift::client {
namespace {

namespace fs = std::filesystem;

absl::Status WritePlain(const fs::path& path, const std::string& name, bool durable,
                        absl::FunctionRef<void(ByteWriter&)> fill) {
  ASSIGN_OR_RETURN(wire::AtomicFile file, wire::AtomicFile::Create(path));
  absl::Status stored;
  ByteWriter out([&](std::string_view bytes) { return stored = file.Write(bytes); });
  fill(out);
  const absl::Status written = out.Finish();
  // The file's own errors name it.
  RETURN_IF_ERROR(stored);
  return written.ok() ? file.Commit(durable) : wire::Prefixed(name + ": ", written);
}

}  // namespace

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

std::vector<std::string> CacheWriter::SamplePaths(int32_t frame) const {
  std::vector<std::string> paths;
  for (int sample = 1; names_.is_sequence() && sample < samples_; ++sample)
    paths.push_back(names_.Path(FrameOf(frame, sample)));
  return paths;
}

absl::Status CacheWriter::CheckDestinations(std::span<const int32_t> frames,
                                            Destinations& destinations) {
  if (format_->is_crate) RETURN_IF_ERROR(CheckUsdcat());
  for (const int32_t frame : frames) {
    const std::string path = names_.Path(frame);
    RETURN_IF_ERROR(frame == frames[0] ? destinations.Claim(path) : destinations.Check(path));
    for (const std::string& sample : SamplePaths(frame))
      RETURN_IF_ERROR(destinations.Check(sample));
  }
  if (!has_index()) return absl::OkStatus();
  for (const std::string& path : IndexPaths(*format_, names_.stem()))
    RETURN_IF_ERROR(destinations.Claim(path));
  ASSIGN_OR_RETURN(IndexNote note, ReadIndexNote(*format_, names_.stem()));
  outdated_ = std::move(note.outdated);
  had_other_options_ = !note.options.empty() && note.options != IndexOptions();
  return absl::OkStatus();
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

absl::Status CacheWriter::Write(int32_t frame, Cloud cloud, const Notify& notify, FrameLink link) {
  if (!remark_.empty()) notify(std::exchange(remark_, ""));
  const std::span<const int64_t> ids = cloud.Values<int64_t>("id", 1);
  if (format_->has_narrow_ids && !ids.empty() && std::ranges::max(ids) > INT32_MAX &&
      !std::exchange(has_warned_of_ids_, true)) {
    notify(absl::StrCat("ids have outgrown the 31 bits of ", format_->extension,
                        ", and from here on they repeat in the files"));
  }
  const bool has_samples = FollowsPrevious(frame);
  for (int sample = 1; has_samples && sample < samples_; ++sample) {
    RETURN_IF_ERROR(WriteSample(FrameOf(frame, sample), SampleBefore(cloud, sample), {},
                                names_.Path(FrameOf(frame, sample))));
  }
  if (samples_ > 1) Follow(frame, cloud);
  const std::string path = names_.Path(frame);
  // A PLY with another link may still have the same points.
  if (const auto old =
          format_->read == ReadPlyCache && IsUnknown(frame) ? ReadPlyHeader(path) : std::nullopt;
      old && old->link != link)
    RETURN_IF_ERROR(Compare(frame, cloud, link));
  const wire::Descriptor replaced = IsUnknown(frame) ? OpenIfFile(path) : wire::Descriptor();
  const bool is_empty = cloud.count == 0;
  RETURN_IF_ERROR(WriteSample(frame, std::move(cloud), link, path));
  if (replaced.is_open()) NoteComparison(frame, Continues(path, replaced), is_empty);
  if (!has_samples && (had_other_options_ || !vouched_.contains(frame))) {
    for (const std::string& sample : SamplePaths(frame)) RemoveOutput(sample);
  }
  Vouch(frame);
  const absl::Time start = absl::Now();
  if (start < index_is_due_) return absl::OkStatus();
  RETURN_IF_ERROR(UpdateIndex());
  // However long the sequence grows, its index takes a small share of the time.
  index_is_due_ = absl::Now() + absl::Seconds(1) + 50 * (absl::Now() - start);
  return absl::OkStatus();
}

bool CacheWriter::FollowsPrevious(int32_t frame) const {
  return previous_ && previous_->first + int64_t{1} == frame;
}

Cloud CacheWriter::SampleBefore(const Cloud& cloud, int sample) const {
  return Between(previous_.value().second, cloud, static_cast<double>(sample) / samples_,
                 context_.shot.time_scale / context_.shot.fps);
}

absl::StatusOr<bool> CacheWriter::MatchesSample(double frame, Cloud cloud, FrameLink link) {
  const std::string path = names_.Path(frame);
  // A link that is not known, as in version 1, tells nothing.
  if (const auto old = format_->read == ReadPlyCache ? ReadPlyHeader(path) : std::nullopt;
      old && old->link.Agrees(link))
    link = old->link;
  ASSIGN_OR_RETURN(const auto folder, wire::WorkFolder::Create());
  const std::string trial = folder->path() / "trial";
  RETURN_IF_ERROR(WriteSample(frame, std::move(cloud), link, trial));
  return Continues(trial, OpenIfFile(path));
}

absl::StatusOr<bool> CacheWriter::Matches(int32_t frame, Cloud cloud, FrameLink link) {
  if (samples_ > 1 && FollowsPrevious(frame)) {
    ASSIGN_OR_RETURN(const bool matches,
                     MatchesSample(FrameOf(frame, 1), SampleBefore(cloud, 1), {}));
    if (!matches) return false;
  }
  return MatchesSample(frame, std::move(cloud), link);
}

absl::Status CacheWriter::Compare(int32_t frame, Cloud cloud, FrameLink link) {
  if (!IsUnknown(frame) || !names_.IsOnDisk(frame)) return absl::OkStatus();
  const bool is_empty = cloud.count == 0;
  ASSIGN_OR_RETURN(const bool matches, MatchesSample(frame, std::move(cloud), link));
  NoteComparison(frame, matches, is_empty);
  return absl::OkStatus();
}

absl::Status CacheWriter::WriteSample(double frame, Cloud cloud, FrameLink link,
                                      const std::string& path) {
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
  context_.link = link;
  const auto fill = [&](ByteWriter& out) {
    format_->write(std::move(cloud), frame, context_, out);
  };
  if (!format_->is_crate) return WritePlain(path, path, /*durable=*/true, fill);
  return WriteCrate(
      path, [&](const fs::path& text) { return WritePlain(text, path, /*durable=*/false, fill); },
      [&](const fs::path& crate) { return Publish(crate, path); });
}

void CacheWriter::Discard(int32_t frame) {
  for (const std::string& path : SamplePaths(frame)) RemoveOutput(path);
  RemoveOutput(names_.Path(frame));
  index_is_due_ = absl::InfinitePast();
  if (previous_ && previous_->first >= frame) previous_.reset();
}

}  // namespace spindrift::client
