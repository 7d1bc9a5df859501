// Writes a sequence of cache files, with the samples between its frames and its index.
#pragma once

#include <functional>

#include <absl/time/time.h>

#include "client/cache/cache_names.h"
#include "client/output/destinations.h"

namespace spindrift::client {

// Takes a line for the user that is not an error.
using Notify = std::function<void(const std::string&)>;

inline constexpr int kMaxSamples = 64;

struct CacheOptions {
  // Empty for the defaults. Files of two that differ do not belong in one sequence.
  std::string Describe() const;

  SpaceChoice space;
  // Files for each frame.
  int samples = 1;
  // Of volumes, in metres. Zero for a particle's diameter.
  double voxel_size = 0;
};

class CacheWriter {
 public:
  // The whole sequence runs from `first` to `last`, whichever part of it is written here. `object`
  // fills the pattern's {object}. Touches no file.
  static absl::StatusOr<CacheWriter> Make(const CacheFormat& format, const FilePattern& pattern,
                                          const std::string& object, Shot shot,
                                          const CacheOptions& options, int32_t first, int32_t last);

  const CacheFormat& format() const { return *format_; }
  const CacheNames& names() const { return names_; }

  // Of the samples that lead up to a frame.
  std::vector<std::string> SamplePaths(int32_t frame) const;
  // Before anything is written. Fails if a file for `frames`, which are in order, or an index must
  // not be written, or if the format needs a program that is missing.
  absl::Status CheckDestinations(std::span<const int32_t> frames, Destinations& destinations);
  // `mesh` is in metres, with y up. Comes before Write.
  void SetInstance(int32_t object, Cloud mesh);
  // Gives the frame before the next one written, where another task writes that itself.
  void Follow(int32_t frame, Cloud cloud) { previous_ = {frame, std::move(cloud)}; }
  // `cloud` is in a frame's units, and in the order of its ids. The samples since the frame before,
  // if that was the last one given, are written first. If it replaces a file with other content,
  // the frames that were on the disk are outdated, and the index leaves them out. Samples that led
  // up to that file are removed, unless they are written again.
  absl::Status Write(int32_t frame, Cloud cloud, const Notify& notify, FrameLink link = {});
  // Whether Write would leave the frame's file and its first sample as they are, or only complete
  // them.
  absl::StatusOr<bool> Matches(int32_t frame, Cloud cloud, FrameLink link);
  // Outdates the frames on the disk, as Write would, unless that one Matches or is known to.
  absl::Status Compare(int32_t frame, Cloud cloud, FrameLink link);
  // Whether the index that CheckDestinations found is for other options.
  bool had_other_options() const { return had_other_options_; }
  bool has_outdated() const { return !outdated_.empty(); }
  const Space& space() const { return context_.space; }
  // Those in the sequence's range that are not known to be outdated.
  std::vector<int32_t> CurrentFrames() const;
  // The last of those within a range that is not vouched for, nor one that `skips`.
  std::optional<int32_t> LastUnknownFrame(int32_t first, int32_t last,
                                          absl::FunctionRef<bool(int32_t)> skips) const;
  // The frame's file is known to be of this simulation and these options.
  void Vouch(int32_t frame) { vouched_.insert(frame); }
  // Removes a frame and the samples that lead up to it.
  void Discard(int32_t frame);
  // Has the index list the current frames, whoever wrote them. Write does so now and then.
  absl::Status UpdateIndex();
  // A line for the user about the outdated frames that are left, or nothing.
  std::string DescribeOutdated() const;

 private:
  CacheWriter(const CacheFormat& format, CacheNames names)
      : format_(&format), names_(std::move(names)) {}

  using Fill = absl::FunctionRef<void(ByteWriter&)>;

  bool has_index() const { return format_->write_index != nullptr && names_.is_sequence(); }
  // What frames under one index must share.
  std::string IndexOptions() const;
  // Whether a file for that frame could show that the others are outdated.
  bool IsUnknown(int32_t frame) const;
  void OutdateOthers();
  // Of an unknown frame's file.
  void NoteComparison(int32_t frame, bool matches, bool is_empty);
  bool FollowsPrevious(int32_t frame) const;
  Cloud SampleBefore(const Cloud& cloud, int sample) const;
  absl::StatusOr<bool> MatchesSample(double frame, Cloud cloud, FrameLink link);
  // A sample before the last frame written, of another --samples, or nothing.
  std::string FindForeignSample() const;
  absl::Status ReadOutdated();
  double FrameOf(int32_t frame, int sample) const;
  absl::Status WriteSample(double frame, Cloud cloud, FrameLink link, const std::string& path);
  absl::Status WriteIndexFile(const std::string& path, Fill fill) const;
  std::vector<CacheIndex::Entry> Entries() const;

  const CacheFormat* format_;
  CacheNames names_;
  CacheContext context_;
  int samples_ = 1;
  int32_t first_ = 0, last_ = 0;
  // Only with samples between frames.
  std::optional<std::pair<int32_t, Cloud>> previous_;
  // The channels written, once there are any.
  std::optional<Cloud> blank_;
  // Vouched frames include those written here.
  std::set<int32_t> vouched_, outdated_;
  // The last frame with points whose file was found to match. So do those before it.
  std::optional<int32_t> last_match_;
  bool has_outdated_others_ = false;
  bool had_other_options_ = false;
  absl::Time index_is_due_ = absl::InfinitePast();
  bool has_warned_of_ids_ = false;
  // What to say with the first frame.
  std::string remark_;
};

}  // namespace spindrift::client
