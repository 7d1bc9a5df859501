#include "client/job/convert.h"

#include <absl/strings/str_cat.h>

#include "client/job/convert_input.h"

namespace spindrift::client {
namespace {

struct Target {
  absl::StatusOr<Cloud> ShareOf(const CacheFile& file) const {
    if (meshing != nullptr) return meshing->make(file, objects);
    if (!is_apart) return file.cloud;
    Cloud own = file.cloud.OfObject(objects[0].index);
    own.is_mesh = objects[0].is_mesh;
    return own;
  }

  CacheWriter writer;
  std::vector<Shot::Object> objects;
  // Whether it is for one of several objects.
  bool is_apart;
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
  for (size_t i = 0; i < (pattern.has_object() ? shot.objects.size() : 1); ++i) {
    Shot own = shot;
    if (pattern.has_object()) own.objects = {shot.objects[i]};
    ASSIGN_OR_RETURN(
        CacheWriter writer,
        CacheWriter::Make(*format, pattern, pattern.has_object() ? own.objects[0].name : "",
                          meshing != nullptr ? ShotOfSurface(own) : own, options,
                          input.frames().front(), input.frames().back()));
    if (!writer.names().is_sequence() && frames.size() > 1) return FilePattern::NeedsFrame(text);
    RETURN_IF_ERROR(writer.CheckDestinations(frames, destinations));
    targets.push_back({std::move(writer), std::move(own.objects), pattern.has_object(), meshing});
  }
  return absl::OkStatus();
}

// For the samples between the two.
absl::Status FollowFrameBefore(const ConvertInput& input, int32_t frame,
                               std::span<Target> targets) {
  if (targets.empty() || targets[0].writer.SamplePaths(frame).empty() ||
      !input.Has(frame - int64_t{1}))
    return absl::OkStatus();
  ASSIGN_OR_RETURN(const CacheFile before, input.Read(frame - 1));
  for (Target& target : targets) {
    ASSIGN_OR_RETURN(Cloud share, target.ShareOf(before));
    target.writer.Follow(frame - 1, std::move(share));
  }
  return absl::OkStatus();
}

absl::Status WouldMix(const CacheWriter& writer, int32_t frame) {
  return absl::InvalidArgumentError(absl::StrCat(
      writer.names().Path(frame),
      " was made from other input or with other options, and would "
      "be mixed with the new frames; remove the old cache, or write all its frames at once"));
}

// For frames that the input lacks, and so cannot be made again: where `frames` only add to a cache,
// its index and the PLYs on either side must agree with them.
absl::Status CheckNeighbours(const ConvertInput& input, const std::vector<int32_t>& frames,
                             const CacheWriter& writer) {
  const CacheNames& names = writer.names();
  if (!names.is_sequence() || !names.FramesOnDisk(frames.front(), frames.back()).empty())
    return absl::OkStatus();
  if (writer.had_other_options()) {
    if (const std::vector<int32_t> old = names.FramesOnDisk(); !old.empty())
      return WouldMix(writer, old[0]);
  }
  for (const auto& [frame, side] : {std::pair(frames.front(), -1), {frames.back(), 1}}) {
    if (writer.format().read != ReadPlyCache || !names.IsOnDisk(int64_t{frame} + side)) continue;
    const std::optional<CacheFile> other = ReadPlyHeader(names.Path(frame + side));
    const FrameLink own = ReadPlyHeader(input.Path(frame)).value_or(CacheFile()).link;
    if (other && (other->space != writer.space() ||
                  !(side < 0 ? own.MayFollow(other->link) : other->link.MayFollow(own))))
      return WouldMix(writer, frame + side);
  }
  return absl::OkStatus();
}

// The frames that other tasks wrote must be what this one would write. Making one of them again
// shows that, in any format. It takes the last that has points, since simulations part with time.
absl::Status CheckRestOfCache(const ConvertInput& input, const std::vector<int32_t>& frames,
                              Target& target) {
  CacheWriter& writer = target.writer;
  if (!writer.names().is_sequence()) return absl::OkStatus();
  std::vector<int32_t> others = writer.CurrentFrames();
  std::erase_if(others, [&](int32_t frame) {
    return !input.Has(frame) || std::ranges::binary_search(frames, frame);
  });
  if (others.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(input.CheckOneSimulation(std::min(frames.front(), others.front()),
                                           std::max(frames.back(), others.back())));
  if (writer.had_other_options()) return WouldMix(writer, others.back());
  for (auto frame = others.rbegin(); frame != others.rend(); ++frame) {
    ASSIGN_OR_RETURN(const CacheFile file, input.Read(*frame));
    ASSIGN_OR_RETURN(Cloud share, target.ShareOf(file));
    if (share.count == 0 && *frame != others.front()) continue;
    RETURN_IF_ERROR(FollowFrameBefore(input, *frame, std::span(&target, 1)));
    ASSIGN_OR_RETURN(const bool matches, writer.Matches(*frame, std::move(share), file.link));
    if (matches) break;
    return WouldMix(writer, *frame);
  }
  for (const int32_t frame : others) writer.Vouch(frame);
  return absl::OkStatus();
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
      absl::StatusOr<Cloud> share = target.ShareOf(file);
      if (!share.ok()) return wire::Prefixed(input.Path(frame) + ": ", share.status());
      RETURN_IF_ERROR(target.writer.Write(frame, *std::move(share), hooks.notify, file.link));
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
  for (Target& target : targets) {
    RETURN_IF_ERROR(CheckRestOfCache(input, frames, target));
    RETURN_IF_ERROR(CheckNeighbours(input, frames, target.writer));
  }
  std::vector<v1::FrameHeader> done;
  absl::Status outcome = WriteFrames(input, frames, std::move(first), hooks, targets, done);
  for (Target& target : targets) {
    outcome.Update(target.writer.UpdateIndex());
    if (const std::string left = target.writer.DescribeOutdated(); !left.empty())
      hooks.notify(left);
  }
  RETURN_IF_ERROR(outcome);
  return done;
}

}  // namespace spindrift::client
