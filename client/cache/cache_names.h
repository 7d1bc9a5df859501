// Where a sequence's files are.
#pragma once

#include <set>

#include "client/cache/format.h"
#include "client/output/file_pattern.h"

namespace spindrift::client {

// Maya finds its files by their names, so for its formats the pattern gives only the stem:
// NAMEFrame7.mcx, NAMEFrame7Tick125.mcx and NAME.1750.pdc.
class CacheNames {
 public:
  CacheNames(const CacheFormat& format, const FilePattern& pattern, const std::string& object,
             double fps);

  // Whether each frame has a file of its own.
  bool is_sequence() const { return is_sequence_; }
  // Between frames the number gets three decimals, as in water.0007.250.bgeo.
  std::string Path(double frame) const;
  // Without the frame number and the extension.
  const std::string& stem() const { return stem_; }
  // Those whole frames whose files are there, in order.
  std::vector<int32_t> FramesOnDisk() const;
  // The same, from `first` to `last`. A short range is quick however full the folder is.
  std::vector<int32_t> FramesOnDisk(int32_t first, int32_t last) const;
  bool IsOnDisk(int64_t frame) const;
  // Of the files on the disk that are named in ticks. They are samples, or of another frame rate.
  int64_t CountTicksBetweenFrames() const;
  // From the number that a file's name ends in. Without one, frame 1.
  int32_t GuessFrameOf(const std::filesystem::path& file) const;

 private:
  std::set<int32_t> NumbersOnDisk() const;
  int32_t FrameNumbered(int32_t number) const;

  CacheFormat::Naming naming_;
  FilePattern pattern_;
  std::string object_;
  double fps_;
  bool is_sequence_;
  std::string stem_, extension_;
  // What comes before the first frame number.
  std::string head_;
};

}  // namespace spindrift::client
