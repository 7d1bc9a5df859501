// Krakatoa's PRT 1.1: a little-endian header with the unit and the axes, then the rows in zlib.
#include <zlib.h>

#include <glm/gtc/packing.hpp>

#include "client/cache/format.h"
#include "client/cache/terms.h"
#include "status_macros.h"

namespace spindrift::client {
namespace {

// Krakatoa's Density is for rendering, so a liquid's `density` keeps its own name.
constexpr Term kTerms[] = {{"position", "Position", 3},
                           {"velocity", "Velocity", 3},
                           {"id", "ID", 1},
                           {"radius", "Radius", 1},
                           {"colour", "Color", 3},
                           {"normal", "Normal", 3},
                           {"uv", "TextureCoord", 3},
                           {"orientation", "Orientation", 4},
                           {"scale", "Scale", 3},
                           {"age", "Age", 1},
                           {"lifetime", "LifeSpan", 1}};

constexpr std::string_view kMagic = "\xC0PRT\r\n\x1A\n";
constexpr std::string_view kUnitKey = "LengthUnitInMeters";
constexpr std::string_view kAxesKey = "CoordSys";
constexpr int32_t kFixedHeaderBytes = 56;
constexpr int32_t kNameBytes = 32;
constexpr int32_t kChannelBytes = kNameBytes + 12;
enum Axes : int32_t { kYUp = 1, kZUp = 2 };
enum Type : int32_t { kString = -1, kInt32 = 1, kHalf = 3, kFloat = 4, kDouble = 5 };

std::string Padded(std::string name) {
  name.resize(kNameBytes);
  return name;
}

// The chunk describes the whole file, so its channel name is empty.
std::string MetaChunk(std::string_view key, int32_t type, const std::string& value) {
  const std::string payload = '\0' + std::string(key) + '\0' + BytesOf(type) + value;
  return "Meta" + BytesOf(static_cast<int32_t>(payload.size())) + payload;
}

void WriteDeflatedRows(const Cloud& cloud, ByteWriter& out) {
  z_stream stream = {};
  // Even zlib's fastest level saves only a fifth on such floats, and takes three times as long.
  if (deflateInit(&stream, Z_NO_COMPRESSION) != Z_OK)
    return out.Fail(absl::InternalError("zlib has no memory"));
  std::string packed(1 << 16, '\0');
  const auto feed = [&](std::string_view bytes, int flush) {
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
    stream.avail_in = bytes.size();
    do {
      stream.next_out = reinterpret_cast<Bytef*>(packed.data());
      stream.avail_out = packed.size();
      deflate(&stream, flush);
      out.Text({packed.data(), packed.size() - stream.avail_out});
    } while (stream.avail_out == 0);
    return absl::OkStatus();
  };
  ByteWriter rows([&](std::string_view bytes) { return feed(bytes, Z_NO_FLUSH); });
  rows.Rows(cloud, std::endian::little);
  out.Fail(rows.Finish());
  out.Fail(feed("", Z_FINISH));
  deflateEnd(&stream);
}

Space ReadSpace(ByteReader chunks) {
  Space space;
  while (chunks.is_whole()) {
    const std::string_view tag = chunks.Take(4);
    ByteReader meta(chunks.Take(chunks.Little<int32_t>()));
    if (tag != "Meta" || meta.Little<char>() != '\0') continue;
    const std::string_view key = BeforeNul(meta.rest());
    meta.Take(std::ssize(key) + 1);
    const auto type = meta.Little<int32_t>();
    if (key == kAxesKey && type == kInt32) space.is_z_up = meta.Little<int32_t>() == kZUp;
    if (key != kUnitKey || type != kDouble) continue;
    if (const auto unit = meta.Little<double>(); unit >= 1e-9 && unit <= 1e9)
      space.unit_metres = unit;
  }
  return space;
}

struct Stored {
  std::string name;
  int32_t type, components, offset;
};

template <class From, class To>
Channel::Values ColumnOf(std::string_view rows, int64_t stride, const Stored& stored) {
  std::vector<To> values;
  for (int64_t row = 0; row < std::ssize(rows); row += stride) {
    ByteReader in(rows.substr(row + stored.offset));
    for (int i = 0; i < stored.components; ++i) {
      const From value = in.Little<From>();
      values.push_back(stored.type == kHalf
                           ? static_cast<To>(glm::unpackHalf1x16(static_cast<uint16_t>(value)))
                           : static_cast<To>(value));
    }
  }
  return values;
}

// The size and the reader of each type, indexed by PRT's type number.
constexpr std::pair<int64_t, Channel::Values (*)(std::string_view, int64_t, const Stored&)>
    kColumns[] = {{2, ColumnOf<int16_t, int32_t>},  {4, ColumnOf<int32_t, int32_t>},
                  {8, ColumnOf<int64_t, int64_t>},  {2, ColumnOf<uint16_t, float>},
                  {4, ColumnOf<float, float>},      {8, ColumnOf<double, float>},
                  {2, ColumnOf<uint16_t, int32_t>}, {4, ColumnOf<uint32_t, int64_t>},
                  {8, ColumnOf<uint64_t, int64_t>}, {1, ColumnOf<int8_t, int32_t>},
                  {1, ColumnOf<uint8_t, int32_t>}};

absl::StatusOr<std::string> Inflate(std::string_view packed, int64_t count, int64_t stride) {
  constexpr int64_t kBestRatio = 1032;
  absl::Status damaged =
      absl::InvalidArgumentError(": the file is damaged, cut short or unfinished");
  if (count < 0 || count > INT32_MAX || count > kBestRatio * std::ssize(packed) / stride)
    return damaged;
  std::string rows(count * stride, '\0');
  uLongf size = rows.size();
  if (count > 0 &&
      (uncompress(reinterpret_cast<Bytef*>(rows.data()), &size,
                  reinterpret_cast<const Bytef*>(packed.data()), packed.size()) != Z_OK ||
       size != rows.size()))
    return damaged;
  return rows;
}

}  // namespace

void WritePrt(Cloud cloud, double /*frame*/, const CacheContext& context, ByteWriter& out) {
  NarrowIds(cloud);
  ToTheirTerms(cloud, kTerms, kNameBytes - 1);
  std::string chunks = MetaChunk(kUnitKey, kDouble, BytesOf(context.space.unit_metres)) +
                       MetaChunk(kAxesKey, kInt32, BytesOf(context.space.is_z_up ? kZUp : kYUp));
  if (!context.origin.empty())
    chunks += MetaChunk("SpindriftOrigin", kString, context.origin + '\0');
  chunks += "Stop" + BytesOf<int32_t>(0);
  out.Text(kMagic);
  out.Little(static_cast<int32_t>(kFixedHeaderBytes + chunks.size()));
  out.Text(Padded("Extensible Particle Format"));
  out.Little<int32_t>(2);
  out.Little(static_cast<int64_t>(cloud.count));
  out.Text(chunks);
  for (const int32_t word : {4, static_cast<int32_t>(cloud.channels.size()), kChannelBytes})
    out.Little(word);
  int32_t offset = 0;
  for (const Channel& channel : cloud.channels) {
    out.Text(Padded(channel.name));
    out.Little<int32_t>(channel.is_float() ? kFloat : kInt32);
    out.Little<int32_t>(channel.components);
    out.Little(std::exchange(offset, offset + 4 * channel.components));
  }
  WriteDeflatedRows(cloud, out);
}

absl::StatusOr<CacheFile> ReadPrt(std::string&& bytes) {
  ByteReader in(bytes);
  if (in.Take(kMagic.size()) != kMagic)
    return absl::InvalidArgumentError(": this is not a PRT file of version 1.0 or 1.1");
  const int64_t header_bytes = in.Little<int32_t>();
  in.Take(kNameBytes + sizeof(int32_t));
  const auto count = in.Little<int64_t>();
  CacheFile file{.space = ReadSpace(ByteReader(in.Take(header_bytes - kFixedHeaderBytes)))};
  in.Take(sizeof(int32_t));
  const auto channels = in.Little<int32_t>();
  const auto entry_bytes = in.Little<int32_t>();
  std::vector<Stored> all;
  int64_t stride = 1;
  for (int32_t i = 0; i < channels; ++i) {
    ByteReader entry(in.Take(entry_bytes));
    const Stored stored{std::string(BeforeNul(entry.Take(kNameBytes))), entry.Little<int32_t>(),
                        entry.Little<int32_t>(), entry.Little<int32_t>()};
    RETURN_IF_ERROR(entry.status());
    if (stored.type < 0 || stored.type >= std::ssize(kColumns) || stored.components < 1 ||
        stored.components > 1024 || stored.offset < 0)
      return absl::InvalidArgumentError(": a channel is of a type that is not known");
    stride = std::max(stride, stored.offset + stored.components * kColumns[stored.type].first);
    all.push_back(stored);
  }
  RETURN_IF_ERROR(in.status());
  ASSIGN_OR_RETURN(const std::string rows, Inflate(in.rest(), count, stride));
  file.cloud.count = count;
  for (const Stored& stored : all) {
    file.cloud.channels.push_back(
        {stored.name, stored.components, kColumns[stored.type].second(rows, stride, stored)});
  }
  ToOurTerms(file.cloud, kTerms);
  return file;
}

}  // namespace spindrift::client
