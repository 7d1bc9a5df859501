#include "client/job/convert_input.h"

#include <set>

#include <absl/strings/str_cat.h>

#include "client/output/file_content.h"
#include "client/output/frame_list.h"

namespace spindrift::client {
namespace {

namespace fs = std::filesystem;

// Lists the first few missing frames, as in "4, 7-9".
std::string GapsIn(const std::vector<int32_t>& frames) {
  constexpr size_t kMaxListBytes = 100;
  std::string text;
  for (size_t i = 1; i < frames.size(); ++i) {
    const int32_t first = frames[i - 1] + 1;
    const int32_t last = frames[i] - 1;
    if (first > last) continue;
    if (text.size() > kMaxListBytes) return text + " and more";
    absl::StrAppend(&text, text.empty() ? "" : ", ", first,
                    last > first ? absl::StrCat("-", last) : "");
  }
  return text;
}

// Returns what in two PLY headers shows that they are of different simulations, or null.
const char* FindDifference(const Shot& earlier, const Shot& later) {
  const auto parameters = [](const Shot& shot) {
    return std::tuple(shot.fps, shot.time_scale, shot.radius);
  };
  const auto same = [](const Shot::Object& a, const Shot::Object& b) {
    return a.index == b.index && a.name == b.name;
  };
  if (parameters(earlier) != parameters(later)) return "their frame rates or their spacings differ";
  return std::ranges::equal(earlier.objects, later.objects, same) ? nullptr
                                                                  : "their objects differ";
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
  if (source_.joins) return absl::OkStatus();
  const auto refuse = [&](int32_t earlier, int32_t later, const char* reason) {
    return absl::InvalidArgumentError(absl::StrCat(Path(earlier), " and ", Path(later),
                                                   " are taken to be of two simulations: ", reason,
                                                   "; remove the frames that are left over, give "
                                                   "each part --frames and a cache of its own, or "
                                                   "use them all with --join"));
  };
  const std::span frames(std::ranges::lower_bound(frames_, first),
                         std::ranges::upper_bound(frames_, last));
  std::vector<Origin> origins;
  std::optional<std::pair<int32_t, Shot>> earlier;
  for (const int32_t frame : frames) {
    origins.push_back(StoredOrigin(frame));
    std::optional<CacheFile> header =
        format_->read == ReadPlyCache ? ReadPlyHeader(Path(frame)) : std::nullopt;
    if (!header) continue;
    if (const char* reason = earlier ? FindDifference(earlier->second, header->shot) : nullptr)
      return refuse(earlier->first, frame, reason);
    earlier.emplace(frame, std::move(header->shot));
  }
  const std::vector<SequenceBreak> breaks = FindBreaks(origins);
  if (breaks.empty()) return absl::OkStatus();
  // A damaged file may have lost its origin. The damage is then the error to report.
  const SequenceBreak& found = breaks[0];
  for (const size_t each : {found.earlier, found.later}) {
    if (!origins[each].is_known()) RETURN_IF_ERROR(Read(frames[each]).status());
  }
  return refuse(frames[found.earlier], frames[found.later], found.reason);
}

const Origin& ConvertInput::StoredOrigin(int32_t frame) const {
  const auto [entry, is_new] = stored_.try_emplace(frame);
  if (is_new && !source_.joins && Has(frame)) entry->second = ReadOrigin(Path(frame));
  return entry->second;
}

uint64_t ConvertInput::DigestOfFrame(int32_t frame) const {
  const auto [entry, is_new] = digests_.try_emplace(frame);
  if (is_new) entry->second = DigestOfFiles(std::array{Path(frame)}).value_or(1);
  return entry->second;
}

void ConvertInput::Identify(int32_t frame) const { identified_.insert(frame); }

Origin ConvertInput::OriginOf(int32_t frame) const {
  Origin origin = StoredOrigin(frame);
  if (!origin.is_known() && identified_.contains(frame)) {
    origin = {frame, DigestOfFrame(frame), Has(frame - int64_t{1}) ? DigestOfFrame(frame - 1) : 0};
  }
  // Only a PLY reads back as the original frame, whatever options it was written with.
  if (!format_->is_verbatim) origin.AddSource(absl::StrCat("options ", origin.options));
  if (source_.space.is_z_up.value_or(false)) origin.AddSource("up z");
  if (const double unit = source_.space.unit_metres.value_or(format_->unit_metres);
      unit != format_->unit_metres)
    origin.AddSource(absl::StrCat("unit ", unit));
  return origin;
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
  Identify(frame);
  file.shot.fps = source_.fps.value_or(file.shot.fps);
  file.shot.radius = source_.radius.value_or(file.shot.radius);
  if (source_.radius) file.cloud.Remove("radius");
  return file;
}

}  // namespace spindrift::client
