// Which of a sequence's files on the disk belong with those that a command writes. Earlier commands
// may have left frames of the same simulation, as farm tasks do, or of another.
#pragma once

#include <functional>
#include <set>

#include "client/cache/cache_names.h"
#include "client/cache/origin.h"

namespace spindrift::client {

// What a command knows of a frame of its own simulation, apart from the options: perhaps the scene
// without the hash, or nothing.
using OriginSource = std::function<Origin(int32_t frame)>;

class FrameLedger {
 public:
  struct Survey {
    std::set<int32_t> own;
    // Of another simulation or other options, or not shown to be of this one.
    std::set<int32_t> strays;
  };

  // The whole sequence runs from `first` to `last`. `options` is as in Origin. Touches no file.
  FrameLedger(CacheNames names, int32_t first, int32_t last, uint32_t options, OriginSource source)
      : names_(std::move(names)),
        first_(first),
        last_(last),
        options_(options),
        source_(std::move(source)) {}

  const CacheNames& names() const { return names_; }
  bool IsInRange(int64_t frame) const { return frame >= first_ && frame <= last_; }
  Origin OwnOrigin(int32_t frame) const;

  // Comes before anything is written, with the frames that the command means to write, in order.
  void Begin(std::span<const int32_t> wanted);
  // Only their content can show that unmarked files belong.
  bool IsUnverified(int32_t frame) const { return unmarked_.contains(frame) && !IsVerified(frame); }
  // The last such frame within a range that the command does not mean to write.
  std::optional<int32_t> LastUnverified(int32_t first, int32_t last) const;
  // Whether the file that the frame replaces should be compared with it first, since that may show
  // that the files beside it belong.
  bool IsWorthComparing(int32_t frame) const;
  // An unmarked file has this simulation's frame. Those before it led up to it, and so belong too.
  void NoteMatch(int32_t frame) { last_match_ = std::max(last_match_, std::optional(frame)); }
  // That one file is known to belong.
  void Vouch(int32_t frame) { vouched_.insert(frame); }
  bool IsVerified(int32_t frame) const { return vouched_.contains(frame) || frame <= last_match_; }

  // For the file that is about to be written.
  Origin OriginToWrite(int32_t frame) const;
  void NoteWritten(int32_t frame);
  std::optional<int32_t> last_written() const { return last_written_; }

  // Of the frames in the range, and those that run on from its ends. `planned` frames, which are in
  // order, count as written, and are not listed.
  Survey SurveyDisk(std::span<const int32_t> planned = {}) const;

 private:
  std::vector<int32_t> FramesAround() const;
  bool Wants(int64_t frame) const { return std::ranges::binary_search(wanted_, frame); }
  Survey SurveyDisk(std::span<const int32_t> planned, bool trusts_scene) const;

  CacheNames names_;
  int32_t first_, last_;
  uint32_t options_;
  OriginSource source_;
  std::set<int32_t> unmarked_, vouched_;
  // Kept only where there are unmarked files.
  std::vector<int32_t> wanted_;
  std::optional<int32_t> last_match_, last_written_;
};

}  // namespace spindrift::client
