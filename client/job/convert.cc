#include "client/job/convert.h"

#include <set>

#include <absl/strings/str_cat.h>

#include "client/output/frame_list.h"

namespace spindrift::client {
namespace {

namespace fs = std::filesystem;

// The files to be read.
class Input {
 public:
  static absl::StatusOr<Input> Find(const CacheSource& source, const Notify& notify) {
    ASSIGN_OR_RETURN(const CacheFormat* format, CacheFormat::ToRead(source.path));
    const FilePattern pattern(source.path);
    Input input(source, CacheNames(*format, pattern, "", source.fps.value_or(Shot().fps)));
    if (std::error_code error; fs::is_regular_file(source.path, error)) {
      input.is_one_file_ = true;
      input.frames_ = {input.names_.GuessFrameOf(source.path)};
      return input;
    }
    if (pattern.has_object())
      return absl::InvalidArgumentError(source.path + ": name one object's files, not {object}");
    if (input.names_.is_sequence()) input.frames_ = input.names_.FramesOnDisk();
    if (const int64_t others = input.names_.CountTicksBetweenFrames(); others > 0 && !source.fps) {
      notify(absl::StrCat(source.path, ": left out for being between frames at ", Shot().fps,
                          " fps: ", others, " of its files; if it has another rate, give --fps"));
    }
    if (!input.frames_.empty()) return input;
    return absl::InvalidArgumentError(input.names_.is_sequence()
                                          ? "there are no files such as " + input.names_.Path(1)
                                          : "there is no file " + source.path);
  }

  const std::vector<int32_t>& frames() const { return frames_; }
  bool Has(int64_t frame) const { return std::ranges::binary_search(frames_, frame); }
  std::string Path(int32_t frame) const { return is_one_file_ ? source_.path : names_.Path(frame); }

  absl::StatusOr<std::vector<int32_t>> Choose(const std::string& list) const {
    if (list.empty()) return frames_;
    ASSIGN_OR_RETURN(const std::vector<v1::FrameRange> ranges, ParseFrameList(list));
    std::set<int32_t> chosen;
    for (const v1::FrameRange& range : ranges) {
      for (int64_t frame = range.first(); frame <= range.last();
           frame += std::max(range.step(), 1)) {
        if (!Has(frame)) {
          return absl::InvalidArgumentError(
              absl::StrCat("--frames ", list, ": ", source_.path, " has no frame ", frame,
                           "; its first is ", frames_.front(), " and its last ", frames_.back()));
        }
        chosen.insert(static_cast<int32_t>(frame));
      }
    }
    return std::vector(chosen.begin(), chosen.end());
  }

  absl::StatusOr<CacheFile> Read(int32_t frame) const {
    ASSIGN_OR_RETURN(CacheFile file, ReadCache(Path(frame), source_.space));
    file.shot.fps = source_.fps.value_or(file.shot.fps);
    file.shot.radius = source_.radius.value_or(file.shot.radius);
    if (source_.radius) file.cloud.Remove("radius");
    return file;
  }

 private:
  Input(CacheSource source, CacheNames names)
      : source_(std::move(source)), names_(std::move(names)) {}

  CacheSource source_;
  CacheNames names_;
  bool is_one_file_ = false;
  std::vector<int32_t> frames_;
};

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

absl::Status AddTargets(const std::string& text, const Input& input, const Shot& shot,
                        const std::vector<int32_t>& frames, const CacheOptions& options,
                        const Meshing* meshing, std::vector<Target>& targets) {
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
    const std::string path = writer.names().Path(frames[0]);
    if (std::error_code error; fs::equivalent(path, input.Path(frames[0]), error))
      return absl::InvalidArgumentError(path + " is what is being read");
    for (const Target& other : targets) RETURN_IF_ERROR(writer.CheckApartFrom(other.writer));
    RETURN_IF_ERROR(writer.CheckTools());
    targets.push_back({std::move(writer), std::move(own.objects), pattern.has_object(), meshing});
  }
  return absl::OkStatus();
}

absl::Status WriteFrames(const Input& input, const std::vector<int32_t>& frames, CacheFile file,
                         const JobSpec& spec, const JobHooks& hooks, std::vector<Target>& targets,
                         std::vector<v1::FrameHeader>& done) {
  for (const int32_t frame : frames) {
    if (hooks.should_stop())
      return absl::CancelledError(absl::StrCat("stopped before frame ", frame));
    if (!done.empty()) {
      ASSIGN_OR_RETURN(file, input.Read(frame));
    }
    if (spec.cache.samples > 1 && input.Has(frame - int64_t{1}) &&
        (done.empty() || done.back().frame() != frame - 1)) {
      ASSIGN_OR_RETURN(const CacheFile before, input.Read(frame - 1));
      for (Target& target : targets) {
        ASSIGN_OR_RETURN(Cloud share, target.ShareOf(before));
        target.writer.Follow(frame - 1, std::move(share));
      }
    }
    for (Target& target : targets) {
      absl::StatusOr<Cloud> share = target.ShareOf(file);
      if (!share.ok()) return wire::Prefixed(input.Path(frame) + ": ", share.status());
      RETURN_IF_ERROR(target.writer.Write(frame, *std::move(share), hooks.notify));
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
  ASSIGN_OR_RETURN(const Input input, Input::Find(source, hooks.notify));
  ASSIGN_OR_RETURN(const std::vector<int32_t> frames, input.Choose(spec.frames));
  ASSIGN_OR_RETURN(CacheFile first, input.Read(frames[0]));
  if (meshing != nullptr) {
    ASSIGN_OR_RETURN(first.shot.objects, meshing->choose(first.shot));
  }
  std::vector<Target> targets;
  for (const std::string& pattern : spec.out_patterns) {
    const absl::Status added =
        AddTargets(pattern, input, first.shot, frames, spec.cache, meshing, targets);
    if (!added.ok()) return wire::Prefixed("--out " + pattern + ": ", added);
  }
  std::vector<v1::FrameHeader> done;
  absl::Status outcome = WriteFrames(input, frames, std::move(first), spec, hooks, targets, done);
  for (Target& target : targets) outcome.Update(target.writer.UpdateIndex());
  RETURN_IF_ERROR(outcome);
  return done;
}

}  // namespace spindrift::client
