// Writes a sequence of cache files, with the samples between its frames and its index.
#pragma once

#include <functional>

#include <absl/time/time.h>

#include "client/cache/frame_ledger.h"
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
  // fills the pattern's {object}. Without `origins`, the files are unmarked. Touches no file.
  static absl::StatusOr<CacheWriter> Make(const CacheFormat& format, const FilePattern& pattern,
                                          const std::string& object, Shot shot,
                                          const CacheOptions& options, int32_t first, int32_t last,
                                          OriginSource origins = {});

  const CacheFormat& format() const { return *format_; }
  const CacheNames& names() const { return ledger_.names(); }
  FrameLedger& ledger() { return ledger_; }
  const FrameLedger& ledger() const { return ledger_; }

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
  // if that was the last one given, are written first. Otherwise, those that led up to
  // another simulation's frame are removed, unless they are inputs.
  absl::Status Write(int32_t frame, Cloud cloud, const Notify& notify);
  // Whether Write would leave the frame's file and its first sample as they are, or only complete
  // them. Their origins do not count.
  absl::StatusOr<bool> Matches(int32_t frame, Cloud cloud);
  // Tells the ledger whether the frame's file has just this content.
  absl::Status Compare(int32_t frame, Cloud cloud);
  // Removes a frame and the samples that lead up to it.
  void Discard(int32_t frame);
  // Brings the index up to date, which Write does only now and then. If files that do not belong
  // are left on the disk, calls `report_foreign` with a line for the user.
  absl::Status Finish(const Notify& report_foreign);

 private:
  CacheWriter(const CacheFormat& format, FrameLedger ledger)
      : format_(&format), ledger_(std::move(ledger)) {}

  using Fill = absl::FunctionRef<void(ByteWriter&)>;
  enum class Likeness { kDiffers, kIsCutShort, kIsSame };

  bool has_index() const { return format_->write_index != nullptr && names().is_sequence(); }
  bool FollowsPrevious(int32_t frame) const;
  Cloud SampleBefore(const Cloud& cloud, int sample) const;
  absl::StatusOr<Likeness> CompareSample(double frame, Cloud cloud);
  // The files between a frame and the one before that Write would not replace: those of this
  // --samples, and of any other if the frame's own file changes.
  std::set<std::string> SamplesToCheck(int32_t frame, const Origin& replaced) const;
  double FrameOf(int32_t frame, int sample) const;
  absl::Status WriteSample(double frame, Cloud cloud, const Origin& origin,
                           const std::string& path);
  absl::Status WriteIndexFile(const std::string& path, Fill fill) const;
  std::vector<CacheIndex::Entry> Entries(FrameLedger::Survey survey) const;
  // Makes the index list the frames that belong, whichever command wrote them. It surveys the disk
  // again after each write, and leaves the newest result in `survey`.
  absl::Status UpdateIndex(FrameLedger::Survey& survey);
  // Returns an empty string if every file belongs.
  std::string DescribeStrays(const std::set<int32_t>& frames) const;
  // A sample has the origin of the frame that it leads up to.
  static bool LeadsUpTo(const Origin& sample, const Origin& frame);

  const CacheFormat* format_;
  FrameLedger ledger_;
  CacheContext context_;
  int samples_ = 1;
  // Only with samples between frames.
  std::optional<std::pair<int32_t, Cloud>> previous_;
  // The channels written, once there are any.
  std::optional<Cloud> blank_;
  absl::Time index_is_due_ = absl::InfinitePast();
  bool has_warned_of_ids_ = false;
  // What to say with the first frame.
  std::string remark_;
  // Null before CheckDestinations.
  std::shared_ptr<const Destinations> destinations_;
  // A file that stays, under the name of a sample which is not written: an input, or unmarked.
  std::string stray_sample_;
};

}  // namespace spindrift::client
