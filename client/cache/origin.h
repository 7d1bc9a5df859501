// Which simulation a cache file is of. Every format carries this as one line of text, so that no
// command joins frames of two simulations. docs/caches.md has the line's layout.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace spindrift::client {

struct Origin {
  // Bounds the line, which some PLY readers need to be under 1,024 bytes.
  static constexpr int kMaxSceneDigests = 32;

  bool operator==(const Origin&) const = default;

  // False for the files of other programs and of format version 1, which are called unmarked.
  bool is_known() const { return hash.has_value(); }
  bool HasOptionsOf(const Origin& other) const {
    return source == other.source && options == other.options;
  }
  // Whether the two stand for one state, written in one way. Their scenes may differ.
  bool IsSameFrame(const Origin& other) const {
    return frame == other.frame && hash == other.hash && HasOptionsOf(other);
  }
  // Nothing where `scene` does not reach back so far.
  std::optional<uint32_t> SceneAt(int32_t earlier_frame) const;
  // Stands for this frame of this scene, in whatever way it is written.
  uint32_t Identity() const;
  // Notes one more step between the state and the points that are written, such as surfacing.
  void AddSource(const std::string& step);

  // In its simulation, whatever the file has been renamed to.
  int32_t frame = 0;
  // Of the frame's state, which is zero for no particles. For a frame that was converted from an
  // unmarked file, of that file's bytes.
  std::optional<uint64_t> hash;
  // Also zero where it is not known.
  uint64_t previous_hash = 0;
  // Digests: see AddSource, and CacheWriter for the options that the file was written with.
  uint32_t source = 0, options = 0;
  // A digest of the server's, since another may give the same scene other frames.
  uint32_t release = 0;
  // The last of DigestsByFrame up to the frame. Empty where the hash is of a file.
  std::map<int32_t, uint32_t> scene;
  // What the writer found of the nearest files, where their origins cannot show it. Either the
  // unmarked one on that side is of this simulation, or the marked one before is, with this
  // Identity.
  bool joins_earlier = false, joins_later = false;
  uint32_t follows = 0;
};

uint32_t ShortDigestOf(std::string_view text);

// ASCII with no line break, and fit for an XML comment. Empty where it is not known.
std::string OriginText(const Origin& origin);
// Of the first such text among the bytes, or the last. Not known where there is no whole one.
Origin FindOrigin(std::string_view bytes, bool takes_last);
// Reads only one end of the file. Not known where there is no such cache file.
Origin ReadOrigin(const std::filesystem::path& path);

// A place where a sequence cannot be shown to go on as one simulation.
struct SequenceBreak {
  // The indices of the frames that do not agree. Any between them say less.
  size_t earlier, later;
  // As in "their scenes differ".
  const char* reason;
};
// `origins` are in the order of their files. Unmarked neighbours are taken to belong together.
std::vector<SequenceBreak> FindBreaks(std::span<const Origin> origins);

}  // namespace spindrift::client
