// Decides which of a sequence's files on the disk belong with the files that a command writes.
// Earlier commands may have left frames of the same simulation, as farm tasks do, or of another
// one.
#pragma once

#include <functional>
#include <set>

#include "client/cache/cache_names.h"
#include "client/cache/origin.h"

namespace spindrift::client {

// Returns what a command knows about a frame of its own simulation, apart from the options. That
// may be the scene without the hash, or nothing.
using OriginSource = std::function<Origin(int32_t frame)>;

class FrameLedger {
 public:
  struct Survey {
    std::set<int32_t> own;
    // These frames are of another simulation or other options, or cannot be shown to be ours.
    std::set<int32_t> foreign;
  };

  // The whole sequence runs from `first` to `last`. `options` is the value for Origin::options. The
  // constructor touches no file.
  FrameLedger(CacheNames names, int32_t first, int32_t last, uint32_t options, OriginSource source)
      : names_(std::move(names)),
        first_(first),
        last_(last),
        options_(options),
        source_(std::move(source)) {}

  const CacheNames& names() const { return names_; }
  bool IsInRange(int64_t frame) const { return frame >= first_ && frame <= last_; }
  Origin OwnOrigin(int32_t frame) const;

  // Adds an option that was not known at construction. Call it before anything is written.
  void AddOption(std::string_view text) { options_ ^= ShortDigestOf(text); }
  // Call this before anything is written, with the frames that the command will write, in order.
  void Begin(std::span<const int32_t> wanted);

  // An unmarked file is unverified until its content has been compared with our frame.
  bool IsUnverified(int32_t frame) const { return unmarked_.contains(frame) && !IsVerified(frame); }
  // Returns the unverified frames in a range that the command will not write, in order.
  std::vector<int32_t> UnverifiedFrames(int32_t first, int32_t last) const;
  // Returns whether the frame's file should be compared with our frame, either because the file
  // stays or because it may show that other unmarked files which stay belong.
  bool IsWorthComparing(int32_t frame) const;
  // These record that the frame's file is known to belong, or is known not to.
  void MarkVerified(int32_t frame) { verified_.insert(frame); }
  void Reject(int32_t frame) { rejected_.insert(frame); }
  bool IsVerified(int32_t frame) const { return verified_.contains(frame); }
  bool IsRejected(int32_t frame) const { return rejected_.contains(frame); }

  // Returns the origin for the file that is about to be written. `replaced` is the origin of the
  // file that is there, and is unknown if there is none.
  Origin OriginToWrite(int32_t frame, const Origin& replaced) const;
  void NoteWritten(int32_t frame);
  std::optional<int32_t> last_written() const { return last_written_; }

  // Classifies the frames in the range, and those that continue without a gap past its ends.
  // `planned` frames, which are in order, count as already written and are not listed.
  Survey SurveyDisk(std::span<const int32_t> planned = {}) const;

 private:
  // Whether a frame's file belongs to our simulation, judged by its origin alone, before its
  // neighbours are considered.
  struct Verdict {
    enum class Kind {
      // The file belongs unless a break in the sequence separates it from the kAnchor files.
      kCandidate,
      // The file is known to belong.
      kAnchor,
      // The file was computed from another scene. It is like a kCandidate, except that only the
      // kAnchor files of our own scene count for it.
      kOtherScene,
      // The file is known not to belong.
      kForeign
    };
    Kind kind = Kind::kCandidate;
    bool has_own_scene = false;
    // The file names our scene, options and release, and yet its hashes differ from ours.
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
  std::set<int32_t> unmarked_, verified_, rejected_;
  // The frames that the command will write. They are kept only if there are unmarked files.
  std::vector<int32_t> wanted_;
  // `last_kept_` is the last unmarked frame that the command will not write.
  std::optional<int32_t> last_kept_, last_written_;
};

}  // namespace spindrift::client
