#include "client/job/convert_input.h"

#include <set>

#include <absl/strings/str_cat.h>

#include "client/output/frame_list.h"

namespace spindrift::client {
namespace {

namespace fs = std::filesystem;

// The first few, as in "4, 7-9".
std::string GapsIn(const std::vector<int32_t>& frames) {
  std::string text;
  for (size_t i = 1; i < frames.size(); ++i) {
    const int32_t first = frames[i - 1] + 1;
    const int32_t last = frames[i] - 1;
    if (first > last) continue;
    if (text.size() > 100) return text + " and more";
    absl::StrAppend(&text, text.empty() ? "" : ", ", first,
                    last > first ? absl::StrCat("-", last) : "");
  }
  return text;
}

// What shows that two files are of different simulations, or null.
const char* FindBreak(const CacheFile& earlier, const CacheFile& later, bool are_adjacent) {
  const auto facts = [](const Shot& shot) {
    return std::tuple(shot.fps, shot.time_scale, shot.radius);
  };
  const auto same = [](const Shot::Object& a, const Shot::Object& b) {
    return a.index == b.index && a.name == b.name;
  };
  if (facts(earlier.shot) != facts(later.shot)) return "their frame rates or their spacings differ";
  if (!std::ranges::equal(earlier.shot.objects, later.shot.objects, same))
    return "their objects differ";
  return !are_adjacent || later.link.MayFollow(earlier.link)
             ? nullptr
             : "the second was not computed from the first";
}

}  // namespace

absl::StatusOr<ConvertInput> ConvertInput::Find(const CacheSource& source, const Notify& notify) {
  ASSIGN_OR_RETURN(const CacheFormat* format, CacheFormat::ToRead(source.path));
  const FilePattern pattern(source.path);
  ConvertInput input(source, *format,
                     CacheNames(*format, pattern, "", source.fps.value_or(Shot().fps)));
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

void ConvertInput::AddTo(Destinations& destinations) const {
  for (const int32_t frame : frames_) destinations.AddInput(Path(frame));
  if (format_->naming == CacheFormat::Naming::kNCache)
    destinations.AddInput(NCacheXmlOf(Path(frames_[0])));
}

absl::Status ConvertInput::CheckOneSimulation(int32_t first, int32_t last) const {
  std::optional<std::pair<int32_t, CacheFile>> earlier;
  for (const int32_t frame : frames_) {
    if (frame < first || frame > last || format_->read != ReadPlyCache) continue;
    std::optional<CacheFile> header = ReadPlyHeader(Path(frame));
    if (!header) continue;
    if (const char* why =
            earlier ? FindBreak(earlier->second, *header, earlier->first + 1 == frame) : nullptr) {
      return absl::InvalidArgumentError(
          absl::StrCat(Path(earlier->first), " and ", Path(frame), " are of two simulations: ", why,
                       "; remove the frames that are left over, or give each part --frames and a "
                       "cache of its own"));
    }
    earlier.emplace(frame, *std::move(header));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<int32_t>> ConvertInput::Choose(const std::string& list,
                                                          const Notify& notify) const {
  if (list.empty()) {
    if (const std::string gaps = GapsIn(frames_); !gaps.empty())
      notify(absl::StrCat(source_.path, " has gaps; these frames are missing: ", gaps));
    return frames_;
  }
  ASSIGN_OR_RETURN(const std::vector<v1::FrameRange> ranges, ParseFrameList(list));
  std::set<int32_t> chosen;
  for (const v1::FrameRange& range : ranges) {
    for (int64_t frame = range.first(); frame <= range.last(); frame += std::max(range.step(), 1)) {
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

absl::StatusOr<CacheFile> ConvertInput::Read(int32_t frame) const {
  ASSIGN_OR_RETURN(CacheFile file, ReadCache(Path(frame), source_.space));
  file.shot.fps = source_.fps.value_or(file.shot.fps);
  file.shot.radius = source_.radius.value_or(file.shot.radius);
  if (source_.radius) file.cloud.Remove("radius");
  return file;
}

}  // namespace spindrift::client
