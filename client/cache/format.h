// The cache formats. Each is one file beside this one, and one row in format.cc.
#pragma once

#include <cmath>
#include <filesystem>

#include <absl/functional/function_ref.h>

#include "client/cache/bytes.h"
#include "client/cache/space.h"

namespace spindrift::client {

// What all the frames of a cache have in common.
struct Shot {
  struct Object {
    // As in the channel `object`.
    int32_t index;
    std::string name;
    bool is_mesh = false;
    // What each of its points stands for, if anything, and whether the channel `scale` sizes that.
    Cloud instance;
    bool is_scaled = false;
    bool is_liquid = false;
  };

  // The points and faces of each of `objects`, which must be known.
  std::vector<Cloud> Split(const Cloud& cloud) const;

  double fps = 24;
  // Simulated seconds for each second of frames.
  double time_scale = 1;
  // In metres, of points without a channel `radius`. Zero where it is not known.
  double radius = 0;
  // Empty where they are not known.
  std::vector<Object> objects;
};

// What a writer knows beside the points. Those, and the shot's instances, are in `space`.
struct CacheContext {
  Shot shot;
  Space space;
  // The files' name, without a frame number or an extension.
  std::string name;
  // Of volumes, in metres. Zero for a particle's diameter.
  double voxel_size = 0;
  // From OriginText. The file has no trace of it where it is empty.
  std::string origin;
};

// What a sequence's index, such as a .pvd, is written from.
struct CacheIndex {
  struct Entry {
    bool operator==(const Entry&) const = default;

    double frame;
    // From the index's folder.
    std::string path;
  };
  // Writes a file whole, given what follows the name.
  using WriteFile = absl::FunctionRef<absl::Status(const std::string& suffix,
                                                   absl::FunctionRef<void(ByteWriter&)> fill)>;

  const CacheContext& context;
  // The channels of the frames, with no points.
  const Cloud& blank;
  // In order, and never empty.
  const std::vector<Entry>& entries;
  // Of the frames, and of the index itself.
  std::string extension, suffix;
  WriteFile write;
};

// What a reader found.
struct CacheFile {
  Cloud cloud;
  Shot shot;
  Space space;
};

struct CacheFormat {
  enum class Naming { kPattern, kNCache, kTicks };

  // Null for none.
  static const CacheFormat* Of(const std::filesystem::path& path);
  static absl::StatusOr<const CacheFormat*> ToRead(const std::filesystem::path& path);
  // As in ".ply, .bgeo or .prt".
  static std::string List(absl::FunctionRef<bool(const CacheFormat&)> fits);

  const char* extension;
  void (*write)(Cloud cloud, double frame, const CacheContext& context, ByteWriter& out);
  // May be null. Its errors read ": problem", to follow the file's name.
  absl::StatusOr<CacheFile> (*read)(std::string&& bytes) = nullptr;
  // Both null, or neither.
  absl::Status (*write_index)(const CacheIndex& index) = nullptr;
  const char* index_suffix = nullptr;
  Naming naming = Naming::kPattern;
  double unit_metres = 1;
  bool holds_faces = false;
  bool holds_instances = false;
  bool has_narrow_ids = false;
  // Keeps a frame's own channels and units, with the shot in its header. The others get a `radius`,
  // and rates for a second of frames, which is what motion blur needs.
  bool is_verbatim = false;
  // Its files are written as text, and then packed by OpenUSD.
  bool is_crate = false;
  // Its origin is near the file's end, and not near the start. No text of a user's comes between.
  bool has_origin_last = false;
};

// Maya's time.
inline constexpr double kTicksASecond = 6000;
inline int64_t TickOf(double frame, double fps) {
  return std::llround(frame * kTicksASecond / fps);
}

void WritePlyCache(Cloud cloud, double frame, const CacheContext& context, ByteWriter& out);
void WriteBgeo(Cloud cloud, double frame, const CacheContext& context, ByteWriter& out);
void WriteMc(Cloud cloud, double frame, const CacheContext& context, ByteWriter& out);
void WriteMcx(Cloud cloud, double frame, const CacheContext& context, ByteWriter& out);
void WritePdc(Cloud cloud, double frame, const CacheContext& context, ByteWriter& out);
void WritePrt(Cloud cloud, double frame, const CacheContext& context, ByteWriter& out);
void WriteVtp(Cloud cloud, double frame, const CacheContext& context, ByteWriter& out);
void WriteObj(Cloud cloud, double frame, const CacheContext& context, ByteWriter& out);
void WriteUsd(Cloud cloud, double frame, const CacheContext& context, ByteWriter& out);
void WriteVdb(Cloud cloud, double frame, const CacheContext& context, ByteWriter& out);

absl::Status WriteNCacheXml(const CacheIndex& index);
absl::Status WritePvd(const CacheIndex& index);
absl::Status WriteUsdRoot(const CacheIndex& index);

absl::StatusOr<CacheFile> ReadPlyCache(std::string&& bytes);
// What the header of a PLY of ours says, with no points. Nothing for any other file.
std::optional<CacheFile> ReadPlyHeader(const std::filesystem::path& path);
absl::StatusOr<CacheFile> ReadBgeo(std::string&& bytes);
absl::StatusOr<CacheFile> ReadNCache(std::string&& bytes);
// The .xml beside one of the cache's frames, and the rate from that, where it is there.
std::filesystem::path NCacheXmlOf(const std::filesystem::path& frame);
std::optional<double> NCacheFps(const std::filesystem::path& frame);
absl::StatusOr<CacheFile> ReadPdc(std::string&& bytes);
absl::StatusOr<CacheFile> ReadPrt(std::string&& bytes);

// Reads a file of any format that has a reader, into metres with y up. The points come in the order
// of their ids. `given` overrules what the file says of its space.
absl::StatusOr<CacheFile> ReadCache(const std::filesystem::path& path,
                                    const SpaceChoice& given = {});
// The same from its bytes. Errors are as a reader's.
absl::StatusOr<CacheFile> ParseCache(const CacheFormat& format, std::string bytes,
                                     const SpaceChoice& given = {});

}  // namespace spindrift::client
