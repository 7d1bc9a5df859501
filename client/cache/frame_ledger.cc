#include "client/cache/frame_ledger.h"

#include <ranges>

namespace spindrift::client {
namespace {

// The frames that may belong, in order. An anchor is one that is known to.
struct Candidates {
  void Add(int32_t frame, Origin origin, bool is_anchor) {
    if (is_anchor) anchors.push_back(frames.size());
    frames.push_back(frame);
    origins.push_back(std::move(origin));
  }

  std::vector<int32_t> frames;
  std::vector<Origin> origins;
  // Indices into those.
  std::vector<size_t> anchors;
};

// Any other frame belongs if no break parts it from the nearest anchor on each side that has one.
// One side is not enough: frames that follow from an early anchor may part from a later one.
bool Belongs(size_t index, const std::vector<size_t>& anchors,
             std::span<const SequenceBreak> breaks) {
  if (anchors.empty()) return false;
  const auto next = std::ranges::lower_bound(anchors, index);
  if (next != anchors.end() && *next == index) return true;
  const size_t low = next == anchors.begin() ? index : *std::prev(next);
  const size_t high = next == anchors.end() ? index : *next;
  const auto found = std::ranges::upper_bound(breaks, low, {}, &SequenceBreak::index);
  return found == breaks.end() || found->index > high;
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
  if (!unmarked_.empty()) wanted_.assign(wanted.begin(), wanted.end());
}

std::optional<int32_t> FrameLedger::LastUnverified(int32_t first, int32_t last) const {
  for (const int32_t frame : std::views::reverse(unmarked_)) {
    if (frame >= first && frame <= last && !IsVerified(frame) && !Wants(frame)) return frame;
  }
  return std::nullopt;
}

bool FrameLedger::IsWorthComparing(int32_t frame) const {
  return IsUnverified(frame) && !(Wants(frame - int64_t{1}) && Wants(frame + int64_t{1}));
}

// Only a frame beside an unmarked one that stays says so. The others have the bytes that they would
// have in an empty folder.
Origin FrameLedger::OriginToWrite(int32_t frame) const {
  Origin origin = OwnOrigin(frame);
  if (unmarked_.empty()) return origin;
  const Origin old = ReadOrigin(names_.Path(frame));
  const bool is_again = old.IsSameFrame(origin);
  if (const auto next = unmarked_.lower_bound(frame); next != unmarked_.begin()) {
    const int32_t earlier = *std::prev(next);
    origin.joins_earlier |= (IsVerified(earlier) || (is_again && old.joins_earlier)) &&
                            !(last_written_ > earlier && last_written_ < frame) &&
                            names_.FramesOnDisk(earlier + 1, frame - 1).empty();
  }
  if (const auto later = unmarked_.upper_bound(frame); later != unmarked_.end()) {
    const auto wanted = std::ranges::upper_bound(wanted_, frame);
    origin.joins_later |= (IsVerified(frame) || (is_again && old.joins_later)) &&
                          (wanted == wanted_.end() || *wanted > *later);
  }
  return origin;
}

void FrameLedger::NoteWritten(int32_t frame) {
  unmarked_.erase(frame);
  vouched_.insert(frame);
  last_written_ = frame;
}

FrameLedger::Survey FrameLedger::SurveyDisk(std::span<const int32_t> planned) const {
  return SurveyDisk(planned, /*trusts_scene=*/true);
}

FrameLedger::Survey FrameLedger::SurveyDisk(std::span<const int32_t> planned,
                                            bool trusts_scene) const {
  std::vector<int32_t> frames;
  std::ranges::set_union(FramesAround(), planned, std::back_inserter(frames));
  Candidates candidates;
  Survey survey;
  bool is_scene_misleading = false;
  for (const int32_t frame : frames) {
    if (std::ranges::binary_search(planned, frame)) {
      if (Origin own = OriginToWrite(frame); own.is_known())
        candidates.Add(frame, std::move(own), true);
      continue;
    }
    const Origin own = OwnOrigin(frame);
    const Origin found = ReadOrigin(names_.Path(frame));
    const bool has_own_scene = !own.scene.empty() && found.frame == frame &&
                               found.HasOptionsOf(own) &&
                               found.SceneAt(frame) == own.SceneAt(frame);
    if (!found.is_known()) {
      candidates.Add(frame, found, IsVerified(frame));
    } else if (own.is_known() ? found.IsSameFrame(own) : found.options == own.options) {
      candidates.Add(frame, found,
                     own.is_known() || vouched_.contains(frame) || (trusts_scene && has_own_scene));
      is_scene_misleading |=
          has_own_scene && found.previous_hash != 0 &&
          OwnOrigin(frame - 1).hash.value_or(found.previous_hash) != found.previous_hash;
    } else {
      survey.strays.insert(frame);
      is_scene_misleading |= has_own_scene;
    }
  }
  // One scene gives two simulations where one of them began with another release's checkpoint.
  if (trusts_scene && is_scene_misleading) return SurveyDisk(planned, /*trusts_scene=*/false);

  const std::vector<SequenceBreak> breaks = FindBreaks(candidates.origins);
  for (size_t i = 0; i < candidates.frames.size(); ++i) {
    if (!std::ranges::binary_search(planned, candidates.frames[i]))
      (Belongs(i, candidates.anchors, breaks) ? survey.own : survey.strays)
          .insert(candidates.frames[i]);
  }
  return survey;
}

}  // namespace spindrift::client
