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

  // For an option that is known only later. Comes before anything is written.
  void AddOption(std::string_view text) { options_ ^= ShortDigestOf(text); }
  // So does this, with the frames that the command means to write, in order.
  void Begin(std::span<const int32_t> wanted);

  // Only its content can show that an unmarked file belongs.
  bool IsUnverified(int32_t frame) const { return unmarked_.contains(frame) && !IsVouched(frame); }
  // Those within a range that the command does not mean to write, in order.
  std::vector<int32_t> UnverifiedFrames(int32_t first, int32_t last) const;
  // Whether the frame's file should be compared with it: either it stays, or it may show that
  // unmarked files which stay belong.
  bool IsWorthComparing(int32_t frame) const;
  // The frame's file is known to belong, or is known not to.
  void Vouch(int32_t frame) { vouched_.insert(frame); }
  void Reject(int32_t frame) { rejected_.insert(frame); }
  bool IsVouched(int32_t frame) const { return vouched_.contains(frame); }
  bool IsRejected(int32_t frame) const { return rejected_.contains(frame); }

  // Returns the origin for the file that is about to be written. `replaced` is the origin of the
  // file that is there, and is unknown if there is none.
  Origin OriginToWrite(int32_t frame, const Origin& replaced) const;
  void NoteWritten(int32_t frame);
  std::optional<int32_t> last_written() const { return last_written_; }

  // Of the frames in the range, and those that run on from its ends. `planned` frames, which are in
  // order, count as written, and are not listed.
  Survey SurveyDisk(std::span<const int32_t> planned = {}) const;

 private:
  // What one file's origin says about it, before its neighbours are considered.
  struct Verdict {
    enum class Kind {
      // It belongs if nothing separates it from the anchors.
      kCandidate,
      // It is known to belong.
      kAnchor,
      // It is a candidate that was computed from another scene.
      kOtherScene,
      // It is known not to belong.
      kForeign
    };
    Kind kind = Kind::kCandidate;
    bool has_own_scene = false;
    // It names our scene, options and release, and yet its hashes differ from ours.
    bool contradicts_scene = false;
  };

  // With `trusts_scene`, a file that names our scene, options and release is an anchor.
  Verdict Judge(int32_t frame, const Origin& found, bool trusts_scene) const;
  std::vector<int32_t> FramesAround() const;
  bool Wants(int64_t frame) const { return std::ranges::binary_search(wanted_, frame); }
  void JoinUnmarked(int32_t frame, const Origin& replaced, Origin& origin) const;
  void FollowMarked(int32_t frame, const Origin& replaced, Origin& origin) const;
  Survey SurveyDisk(std::span<const int32_t> planned, bool trusts_scene) const;

  CacheNames names_;
  int32_t first_, last_;
  uint32_t options_;
  OriginSource source_;
  std::set<int32_t> unmarked_, vouched_, rejected_;
  // Kept only where there are unmarked files.
  std::vector<int32_t> wanted_;
  // The first is of the unmarked frames that are not wanted.
  std::optional<int32_t> last_kept_, last_written_;
};

}  // namespace spindrift::client
