// Writes a sequence of cache files, with the samples between its frames and its index.
#pragma once

#include <functional>

#include <absl/time/time.h>

#include "client/cache/cache_names.h"

namespace spindrift::client {

// Takes a line for the user that is not an error.
using Notify = std::function<void(const std::string&)>;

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

  // Fails where the two would write the same file.
  absl::Status CheckApartFrom(const CacheWriter& other) const;
  // Fails now if the format needs a program that is missing.
  absl::Status CheckTools() const;
  // `mesh` is in metres, with y up. Comes before Write.
  void SetInstance(int32_t object, Cloud mesh);
  // Gives the frame before the next one written, where another task writes that itself.
  void Follow(int32_t frame, Cloud cloud) { previous_ = {frame, std::move(cloud)}; }
  // `cloud` is in a frame's units, and in the order of its ids. The samples since the frame before,
  // if that was the last one given, are written first.
  absl::Status Write(int32_t frame, Cloud cloud, const Notify& notify);
  // Whether the samples between a frame and the next are all on the disk.
  bool HasSamplesAfter(int32_t frame) const;
  // Removes a frame and the samples that lead up to it.
  void Discard(int32_t frame);
  // Has the index list the files that are there, whoever wrote them. Write does so now and then.
  absl::Status UpdateIndex();

 private:
  CacheWriter(const CacheFormat& format, CacheNames names)
      : format_(&format), names_(std::move(names)) {}

  // Empty where there is none.
  std::string IndexPath() const;
  double FrameOf(int32_t frame, int sample) const;
  absl::Status WriteSample(double frame, Cloud cloud);
  absl::Status WriteFile(const std::string& path, absl::FunctionRef<void(ByteWriter&)> fill) const;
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
  absl::Time index_is_due_ = absl::InfinitePast();
  bool has_warned_of_ids_ = false;
  // What to say with the first frame.
  std::string remark_;
};

}  // namespace spindrift::client
