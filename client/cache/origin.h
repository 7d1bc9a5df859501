// An origin identifies the simulation that a cache file came from. Every format stores it as one
// line of text, so that no command joins frames of two simulations. docs/caches.md gives the line's
// layout.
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
  // This bounds the line's length, which some PLY readers need to be under 1,024 bytes.
  static constexpr int kMaxSceneDigests = 32;

  bool operator==(const Origin&) const = default;

  // It is false for files from other programs or of format version 1. Those are called unmarked.
  bool is_known() const { return hash.has_value(); }
  bool HasOptionsOf(const Origin& other) const {
    return source == other.source && options == other.options;
  }
  // Returns whether both are the same state, written with the same options. Their scenes may
  // differ.
  bool IsSameFrame(const Origin& other) const {
    return frame == other.frame && hash == other.hash && HasOptionsOf(other);
  }
  // Returns the scene's digest at that frame, or nullopt if `scene` does not go back so far.
  std::optional<uint32_t> SceneAt(int32_t earlier_frame) const;
  // Returns a digest of this frame of this scene, which does not depend on the output options.
  uint32_t Identity() const;
  // Records a processing step between the state and the written points, such as surfacing.
  void AddSource(const std::string& step);

  // The frame's number in its simulation, even if the file has been renamed.
  int32_t frame = 0;
  // The hash of the frame's state, which is zero if there are no particles. For a frame that was
  // converted from an unmarked file, it is the hash of that file's bytes.
  std::optional<uint64_t> hash;
  // The hash of the frame before. It is also zero if unknown.
  uint64_t previous_hash = 0;
  // Digests of the steps given to AddSource, and of the options that CacheWriter wrote with.
  uint32_t source = 0, options = 0;
  // A digest of the server's release, because another release may compute other frames for a scene.
  uint32_t release = 0;
  // The newest entries of DigestsByFrame up to this frame. It is empty if `hash` is of a file.
  std::map<int32_t, uint32_t> scene;
  // What the writer verified about the neighbouring files, when their origins cannot show it. A
  // `joins_` flag says that the unmarked file on that side is of this simulation. `follows` says
  // that the marked file before this one, with that Identity, is of this simulation.
  bool joins_earlier = false, joins_later = false;
  uint32_t follows = 0;
};

uint32_t ShortDigestOf(std::string_view text);

// Returns one line of ASCII that is valid inside an XML comment, or "" for an unknown origin.
std::string OriginText(const Origin& origin);
// Parses the first or the last such line among the bytes. The result is unknown if there is no
// complete line.
Origin FindOrigin(std::string_view bytes, bool takes_last);
// Reads only one end of the file. The result is unknown if there is no such cache file.
Origin ReadOrigin(const std::filesystem::path& path);

// A point at which a sequence cannot be shown to continue as one simulation.
struct SequenceBreak {
  // The indices of the two frames that disagree. Any frames between them have less detailed
  // origins.
  size_t earlier, later;
  // A phrase for the user, such as "their scenes differ".
  const char* reason;
};
// `origins` are in the order of their files. Adjacent unmarked files are assumed to belong
// together.
std::vector<SequenceBreak> FindBreaks(std::span<const Origin> origins);

}  // namespace spindrift::client
