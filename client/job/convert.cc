#include "client/job/convert.h"

#include <ranges>

#include <absl/strings/str_cat.h>

#include "client/job/convert_input.h"
#include "proto/rpc/status.h"

namespace spindrift::client {
namespace {

struct Target {
  absl::StatusOr<PointCloud> PointsFor(int32_t frame, const CacheFile& file) const {
    if (meshing != nullptr) return meshing->make(frame, file, objects);
    if (!is_per_object) return file.cloud;
    PointCloud own = file.cloud.OfObject(objects[0].index);
    own.is_mesh = objects[0].is_mesh;
    return own;
  }

  CacheWriter writer;
  std::vector<Shot::Object> objects;
  // Whether the target holds just one of several objects.
  bool is_per_object;
  const Meshing* meshing;
};

Shot ShotOfSurface(Shot shot) {
  shot.radius = 0;
  shot.objects.resize(std::min<size_t>(shot.objects.size(), 1));
  for (Shot::Object& object : shot.objects) object.is_mesh = true;
  return shot;
}

absl::Status AddTargets(const std::string& text, const ConvertInput& input, const Shot& shot,
                        const std::vector<int32_t>& frames, const CacheOptions& options,
                        const Meshing* meshing, Destinations& destinations,
                        std::vector<Target>& targets) {
  const auto fits = [&](const CacheFormat& format) {
    return meshing == nullptr || format.holds_faces;
  };
  const CacheFormat* format = CacheFormat::Of(text);
  if (format == nullptr || !fits(*format)) {
    return absl::InvalidArgumentError("the extension chooses the format, and must be " +
                                      CacheFormat::List(fits));
  }
  const FilePattern pattern(text);
  RETURN_IF_ERROR(pattern.CheckFields());
  if (pattern.has_object() && shot.objects.empty())
    return absl::InvalidArgumentError("only a PLY from Spindrift names its objects for {object}");
  const auto origin_of = [&input, meshing](int32_t frame) {
    Origin origin = input.OriginOf(frame);
    if (meshing != nullptr) origin.AddSource(kSurfacingStep + meshing->options);
    return origin;
  };
  for (size_t i = 0; i < (pattern.has_object() ? shot.objects.size() : 1); ++i) {
    Shot own = shot;
    if (pattern.has_object()) own.objects = {shot.objects[i]};
    ASSIGN_OR_RETURN(
        CacheWriter writer,
        CacheWriter::Make(*format, pattern, pattern.has_object() ? own.objects[0].name : "",
                          meshing != nullptr ? ShotOfSurface(own) : own, options,
                          input.frames().front(), input.frames().back(), origin_of));
    if (!writer.names().is_sequence() && frames.size() > 1) return FilePattern::NeedsFrame(text);
    RETURN_IF_ERROR(writer.CheckDestinations(frames, destinations));
    targets.push_back({std::move(writer), std::move(own.objects), pattern.has_object(), meshing});
  }
  return absl::OkStatus();
}

// Gives each writer the previous frame, from which it interpolates the sub-frame samples.
absl::Status FollowFrameBefore(const ConvertInput& input, int32_t frame,
                               std::span<Target> targets) {
  if (targets.empty() || targets[0].writer.SamplePaths(frame).empty() ||
      !input.Has(frame - int64_t{1}))
    return absl::OkStatus();
  ASSIGN_OR_RETURN(const CacheFile before, input.Read(frame - 1));
  for (Target& target : targets) {
    ASSIGN_OR_RETURN(PointCloud points, target.PointsFor(frame - 1, before));
    target.writer.Follow(frame - 1, std::move(points));
  }
  return absl::OkStatus();
}

absl::Status WouldMix(const CacheWriter& writer, int32_t frame) {
  return absl::InvalidArgumentError(absl::StrCat(
      writer.names().Path(frame),
      " was made from other input or with other options, and would "
      "be mixed with the new frames; remove the old cache, or write all its frames at once"));
}

// Converts a frame again, and checks the existing file against it. Returns false if the frame has
// no points, because a match then proves little.
absl::StatusOr<bool> CheckFrame(const ConvertInput& input, int32_t frame, Target& target) {
  ASSIGN_OR_RETURN(const CacheFile file, input.Read(frame));
  ASSIGN_OR_RETURN(PointCloud points, target.PointsFor(frame, file));
  const bool has_points = points.count > 0;
  RETURN_IF_ERROR(FollowFrameBefore(input, frame, std::span(&target, 1)));
  ASSIGN_OR_RETURN(const bool matches, target.writer.Matches(frame, std::move(points)));
  if (!matches) return WouldMix(target.writer, frame);
  target.writer.ledger().MarkVerified(frame);
  return has_points;
}

// The frames that other tasks wrote must be what this task would write. Those whose origins do not
// prove that are converted again and compared. So is the last frame that has points, because an
// origin covers neither a frame's samples nor a change that another program has made to the input.
absl::Status CheckRestOfCache(const ConvertInput& input, const std::vector<int32_t>& frames,
                              Target& target, const JobHooks& hooks) {
  const CacheNames& names = target.writer.names();
  const FrameLedger& ledger = target.writer.ledger();
  if (!names.is_sequence()) return absl::OkStatus();
  std::vector<int32_t> others = names.FramesOnDisk(input.frames().front(), input.frames().back());
  std::erase_if(others, [&](int32_t frame) {
    return !input.Has(frame) || std::ranges::binary_search(frames, frame);
  });
  if (!others.empty()) {
    RETURN_IF_ERROR(input.CheckOneSimulation(std::min(frames.front(), others.front()),
                                             std::max(frames.back(), others.back())));
  }
  const std::set<int32_t> unproven = ledger.SurveyDisk(frames).foreign;
  bool has_seen_points = false;
  for (const int32_t frame : std::views::reverse(others)) {
    if (hooks.should_stop()) return absl::CancelledError("stopped before the first frame");
    if (has_seen_points && !unproven.contains(frame) && !ledger.IsUnverified(frame)) continue;
    ASSIGN_OR_RETURN(const bool has_points, CheckFrame(input, frame, target));
    has_seen_points |= has_points;
  }
  // Frames that the input lacks cannot be converted again. They are mere leftovers if this command
  // overwrites the old cache, but would be mixed in if it only adds to that cache.
  if (unproven.empty() || !names.FramesOnDisk(frames.front(), frames.back()).empty())
    return absl::OkStatus();
  const std::set<int32_t> foreign = ledger.SurveyDisk(frames).foreign;
  return foreign.empty() ? absl::OkStatus() : WouldMix(target.writer, *foreign.begin());
}

absl::Status WriteFrames(const ConvertInput& input, const std::vector<int32_t>& frames,
                         CacheFile file, const JobHooks& hooks, std::vector<Target>& targets,
                         std::vector<v1::FrameHeader>& done) {
  for (const int32_t frame : frames) {
    if (hooks.should_stop())
      return absl::CancelledError(absl::StrCat("stopped before frame ", frame));
    if (!done.empty()) {
      ASSIGN_OR_RETURN(file, input.Read(frame));
    }
    if (done.empty() || done.back().frame() != frame - 1)
      RETURN_IF_ERROR(FollowFrameBefore(input, frame, targets));
    for (Target& target : targets) {
      absl::StatusOr<PointCloud> points = target.PointsFor(frame, file);
      if (!points.ok()) return wire::Prefixed(input.Path(frame) + ": ", points.status());
      RETURN_IF_ERROR(target.writer.Write(frame, *std::move(points), hooks.notify));
    }
    done.emplace_back().set_frame(frame);
    done.back().set_particles(static_cast<int64_t>(file.cloud.count));
    hooks.progress({static_cast<double>(done.size()) / static_cast<double>(frames.size()), frame,
                    frames.back()});
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<v1::FrameHeader>> Convert(const CacheSource& source, const JobSpec& spec,
                                                     const JobHooks& hooks,
                                                     const Meshing* meshing) {
  ASSIGN_OR_RETURN(const ConvertInput input, ConvertInput::Find(source, hooks.notify));
  ASSIGN_OR_RETURN(const std::vector<int32_t> frames, input.Choose(spec.frames, hooks.notify));
  RETURN_IF_ERROR(input.CheckOneSimulation(frames.front(), frames.back()));
  ASSIGN_OR_RETURN(CacheFile first, input.Read(frames[0]));
  if (meshing != nullptr) {
    ASSIGN_OR_RETURN(first.shot.objects, meshing->choose(first.shot));
  }
  Destinations destinations;
  input.AddTo(destinations);
  std::vector<Target> targets;
  for (const std::string& pattern : spec.out_patterns) {
    const absl::Status added =
        AddTargets(pattern, input, first.shot, frames, spec.cache, meshing, destinations, targets);
    if (!added.ok()) return wire::Prefixed("--out " + pattern + ": ", added);
  }
  input.Identify(frames.back());
  for (Target& target : targets) RETURN_IF_ERROR(CheckRestOfCache(input, frames, target, hooks));
  std::vector<v1::FrameHeader> done;
  absl::Status outcome = WriteFrames(input, frames, std::move(first), hooks, targets, done);
  for (Target& target : targets) outcome.Update(target.writer.Finish(hooks.notify));
  RETURN_IF_ERROR(outcome);
  return done;
}

}  // namespace spindrift::client
