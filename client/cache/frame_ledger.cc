#include "client/cache/frame_ledger.h"

#include <algorithm>

namespace spindrift::client {
namespace {

// The frames that may belong, in ascending order. An anchor is a frame that is known to belong.
struct Candidates {
  void Add(int32_t frame, Origin origin, bool is_anchor) {
    if (is_anchor) anchors.push_back(frames.size());
    frames.push_back(frame);
    origins.push_back(std::move(origin));
  }

  std::vector<int32_t> frames;
  std::vector<Origin> origins;
  // The indices of the anchors in the two lists above.
  std::vector<size_t> anchors;
};

// A frame that is not an anchor belongs if no break separates it from the nearest anchor on each
// side that has one. One side is not enough, because frames that follow from an early anchor may
// diverge from a later one.
bool Belongs(size_t index, const std::vector<size_t>& anchors,
             std::span<const SequenceBreak> breaks) {
  if (anchors.empty()) return false;
  const auto next = std::ranges::lower_bound(anchors, index);
  if (next != anchors.end() && *next == index) return true;
  const size_t low = next == anchors.begin() ? index : *std::prev(next);
  const size_t high = next == anchors.end() ? index : *next;
  return std::none_of(std::ranges::upper_bound(breaks, low, {}, &SequenceBreak::later),
                      breaks.end(), [&](const SequenceBreak& each) { return each.earlier < high; });
}

}  // namespace

Origin FrameLedger::OwnOrigin(int32_t frame) const {
  Origin origin = source_ ? source_(frame) : Origin();
  origin.options = options_;
  return origin;
}

std::vector<int32_t> FrameLedger::FramesAround() const {
  if (!names_.is_sequence()) return {};
  int32_t first = first_;
  int32_t last = last_;
  while (first > INT32_MIN && names_.IsOnDisk(first - 1)) --first;
  while (last < INT32_MAX && names_.IsOnDisk(last + 1)) ++last;
  return names_.FramesOnDisk(first, last);
}

void FrameLedger::Begin(std::span<const int32_t> wanted) {
  for (const int32_t frame : FramesAround()) {
    if (!ReadOrigin(names_.Path(frame)).is_known()) unmarked_.insert(frame);
  }
  if (unmarked_.empty()) return;
  wanted_.assign(wanted.begin(), wanted.end());
  if (const std::vector<int32_t> kept = UnverifiedFrames(INT32_MIN, INT32_MAX); !kept.empty())
    last_kept_ = kept.back();
}

std::vector<int32_t> FrameLedger::UnverifiedFrames(int32_t first, int32_t last) const {
  std::vector<int32_t> frames;
  std::ranges::copy_if(unmarked_, std::back_inserter(frames), [&](int32_t frame) {
    return frame >= first && frame <= last && !IsVerified(frame) && !Wants(frame);
  });
  return frames;
}

// The first of a run of wanted frames is compared too, because the samples before it stay.
bool FrameLedger::IsWorthComparing(int32_t frame) const {
  return IsUnverified(frame) && (frame <= last_kept_ || !Wants(frame - int64_t{1}));
}

// Extra links are recorded only next to a file that stays and that would otherwise seem not to
// belong with this one. Every other frame has the bytes that it would have in an empty folder.
Origin FrameLedger::OriginToWrite(int32_t frame, const Origin& replaced) const {
  Origin origin = OwnOrigin(frame);
  if (!origin.is_known() || !names_.is_sequence()) return origin;
  JoinUnmarked(frame, replaced, origin);
  FollowMarked(frame, replaced, origin);
  return origin;
}

// One matching file is not enough, because two simulations can reach the same state. Every unmarked
// frame up to this one must have matched.
void FrameLedger::JoinUnmarked(int32_t frame, const Origin& replaced, Origin& origin) const {
  const auto next = unmarked_.lower_bound(frame);
  const auto later = unmarked_.upper_bound(frame);
  const auto wanted = std::ranges::upper_bound(wanted_, frame);
  const bool is_after_unmarked = next != unmarked_.begin() &&
                                 !(last_written_ > *std::prev(next) && last_written_ < frame) &&
                                 names_.FramesOnDisk(*std::prev(next) + 1, frame - 1).empty();
  const bool is_before_unmarked =
      later != unmarked_.end() && (wanted == wanted_.end() || *wanted > *later);
  if (!is_after_unmarked && !is_before_unmarked) return;
  const bool is_again = replaced.IsSameFrame(origin);
  const bool has_same_past =
      rejected_.lower_bound(frame) == rejected_.begin() &&
      std::all_of(unmarked_.begin(), next, [&](int32_t earlier) { return IsVerified(earlier); });
  origin.joins_earlier |=
      is_after_unmarked && (has_same_past || (is_again && replaced.joins_earlier));
  origin.joins_later |= is_before_unmarked && ((has_same_past && IsVerified(frame)) ||
                                               (is_again && replaced.joins_later));
}

// Links the frame to a marked predecessor whose origin differs from ours, as it does after a change
// to the scene that takes effect only from this frame.
void FrameLedger::FollowMarked(int32_t frame, const Origin& replaced, Origin& origin) const {
  if (last_written_ == frame - 1) return;
  const std::vector<int32_t> before = names_.FramesOnDisk(
      last_written_ < frame ? last_written_.value_or(first_) : first_, frame - 1);
  if (before.empty()) return;
  const Origin earlier = ReadOrigin(names_.Path(before.back()));
  if (!earlier.is_known() || FindBreaks(std::array{earlier, origin}).empty()) return;
  // If a frame were missing, the other scene might later fill the gap with one that is not ours.
  const auto is_past_own = [&] {
    const std::set<int32_t> own = SurveyDisk().own;
    return std::distance(own.lower_bound(first_), own.upper_bound(before.back())) ==
           before.back() - int64_t{first_} + 1;
  };
  if ((replaced.Identity() == origin.Identity() && replaced.follows == earlier.Identity()) ||
      earlier.Identity() == OwnOrigin(before.back()).Identity() || is_past_own())
    origin.follows = earlier.Identity();
}

void FrameLedger::NoteWritten(int32_t frame) {
  unmarked_.erase(frame);
  // A marked file is judged by its origin each time, because another command may yet replace it.
  if (OwnOrigin(frame).is_known()) {
    verified_.erase(frame);
  } else {
    verified_.insert(frame);
  }
  last_written_ = frame;
}

FrameLedger::Survey FrameLedger::SurveyDisk(std::span<const int32_t> planned) const {
  return SurveyDisk(planned, /*trusts_scene=*/true);
}

FrameLedger::Verdict FrameLedger::Judge(int32_t frame, const Origin& found,
                                        bool trusts_scene) const {
  const Origin own = OwnOrigin(frame);
  Verdict verdict = {.has_own_scene =
                         !own.scene.empty() && found.SceneAt(frame) == own.SceneAt(frame)};
  if (IsVerified(frame)) {
    verdict.kind = Verdict::Kind::kAnchor;
    return verdict;
  }
  const bool has_other_scene = !own.scene.empty() && !verdict.has_own_scene;
  // The same scene, frame, options and release should have given the same file.
  const bool has_own_inputs = verdict.has_own_scene && found.frame == frame &&
                              found.HasOptionsOf(own) && found.release == own.release;
  // Another scene's later frames may follow from ours, but they are not what our scene computes.
  const bool is_foreign =
      !found.is_known() ? IsRejected(frame)
      : own.is_known()  ? !found.IsSameFrame(own)
                       : found.options != own.options || (has_other_scene && frame > last_written_);
  if (is_foreign) {
    verdict.kind = Verdict::Kind::kForeign;
    verdict.contradicts_scene = has_own_inputs;
    return verdict;
  }
  verdict.contradicts_scene =
      has_own_inputs && found.previous_hash != 0 &&
      OwnOrigin(frame - 1).hash.value_or(found.previous_hash) != found.previous_hash;
  if (!found.is_known()) return verdict;
  if (own.is_known() || (trusts_scene && has_own_inputs)) {
    verdict.kind = Verdict::Kind::kAnchor;
  } else if (has_other_scene) {
    verdict.kind = Verdict::Kind::kOtherScene;
  }
  return verdict;
}

FrameLedger::Survey FrameLedger::SurveyDisk(std::span<const int32_t> planned,
                                            bool trusts_scene) const {
  std::vector<int32_t> frames;
  std::ranges::set_union(FramesAround(), planned, std::back_inserter(frames));
  Candidates candidates;
  Survey survey;
  // These hold indices of candidates: the anchors of our scene, and the frames of another scene.
  std::vector<size_t> scene_anchors;
  std::set<size_t> of_other_scenes;
  bool is_scene_misleading = false;
  for (const int32_t frame : frames) {
    if (std::ranges::binary_search(planned, frame)) {
      if (Origin own = OwnOrigin(frame); own.is_known())
        candidates.Add(frame, std::move(own), /*is_anchor=*/true);
      continue;
    }
    Origin found = ReadOrigin(names_.Path(frame));
    const Verdict verdict = Judge(frame, found, trusts_scene);
    is_scene_misleading |= verdict.contradicts_scene;
    if (verdict.kind == Verdict::Kind::kForeign) {
      survey.foreign.insert(frame);
      continue;
    }
    const bool is_anchor = verdict.kind == Verdict::Kind::kAnchor;
    const size_t index = candidates.frames.size();
    if (is_anchor && verdict.has_own_scene) scene_anchors.push_back(index);
    if (verdict.kind == Verdict::Kind::kOtherScene) of_other_scenes.insert(index);
    candidates.Add(frame, std::move(found), is_anchor);
  }
  // One scene can give two simulations, if one of them resumed from another release's checkpoint.
  if (trusts_scene && is_scene_misleading) return SurveyDisk(planned, /*trusts_scene=*/false);

  const std::vector<SequenceBreak> breaks = FindBreaks(candidates.origins);
  for (size_t i = 0; i < candidates.frames.size(); ++i) {
    if (std::ranges::binary_search(planned, candidates.frames[i])) continue;
    // Another scene's frame may precede a frame that both scenes share, and still not be ours.
    const bool belongs =
        Belongs(i, of_other_scenes.contains(i) ? scene_anchors : candidates.anchors, breaks);
    (belongs ? survey.own : survey.foreign).insert(candidates.frames[i]);
  }
  return survey;
}

}  // namespace spindrift::client
