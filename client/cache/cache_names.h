// Maps the frames of a cache sequence to file paths, and finds which of those files exist.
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
  // A sub-frame sample's number has three decimals, as in water.0007.250.bgeo.
  std::string Path(double frame) const;
  // The path without its frame number and extension.
  const std::string& stem() const { return stem_; }
  // Returns the whole frames whose files exist, in ascending order.
  std::vector<int32_t> FramesOnDisk() const;
  // Returns only those from `first` to `last`. A short range is fast however many files the folder
  // has.
  std::vector<int32_t> FramesOnDisk(int32_t first, int32_t last) const;
  bool IsOnDisk(int64_t frame) const;
  // For a format that names files by tick, counts the files that lie between whole frames. They are
  // sub-frame samples, or were written at another frame rate.
  int64_t CountTicksBetweenFrames() const;
  // Returns the frame for the number that the file's name ends in, or 1 if there is no number.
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
  // The part of the path before the first frame number.
  std::string head_;
};

}  // namespace spindrift::client
