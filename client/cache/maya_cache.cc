// Maya's two particle caches, nCache and .pdc. Both are big-endian, and hold only numbers and
// vectors.
#include <glm/gtc/quaternion.hpp>
#include <regex>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "client/cache/attribute_names.h"
#include "client/cache/format.h"
#include "proto/files/file.h"

namespace spindrift::client {
namespace {

constexpr Space kMayaSpace = {.unit_metres = 0.01};

std::array<NameMapping, 6> MayaNames(const char* id) {
  return {{{"position", "position", 3},
           {"velocity", "velocity", 3},
           {"id", id, 1},
           {"radius", "radiusPP", 1},
           {"colour", "rgbPP", 3},
           {"lifetime", "lifespanPP", 1}}};
}

// Returns Euler angles in degrees about x, then y, then z, which is what Maya's instancer takes.
Column RotationsOf(std::span<const float> quaternions) {
  std::vector<float> angles;
  for (size_t i = 0; i < quaternions.size(); i += 4) {
    const glm::dvec3 degrees = glm::degrees(eulerAngles(normalize(
        glm::dquat(quaternions[i + 3], quaternions[i], quaternions[i + 1], quaternions[i + 2]))));
    for (int axis = 0; axis < 3; ++axis) angles.push_back(static_cast<float>(degrees[axis]));
  }
  return {"rotationPP", 3, std::move(angles)};
}

// Afterwards every column has one or three components.
void ToMayaColumns(PointCloud& cloud, const char* id) {
  NarrowIds(cloud);
  std::vector<Column> columns;
  for (Column& column : cloud.columns) {
    if (column.components == 1 || column.components == 3) {
      columns.push_back(std::move(column));
      continue;
    }
    const std::vector<float> all = column.As<float>();
    if (column.name == "orientation" && column.components == 4) {
      columns.push_back(RotationsOf(all));
      continue;
    }
    for (int part = 0; part < column.components; ++part) {
      std::vector<float> values(cloud.count);
      for (size_t i = 0; i < cloud.count; ++i) values[i] = all[i * column.components + part];
      columns.push_back({absl::StrCat(column.name, "_", part), 1, std::move(values)});
    }
  }
  cloud.columns = std::move(columns);
  ToApplicationNames(cloud, MayaNames(id));
}

template <class T>
void WriteValues(const Column& column, ByteWriter& out) {
  std::visit(
      [&](const auto& all) {
        for (const auto value : all) out.Big(static_cast<T>(value));
      },
      column.values);
}

template <class Stored>
Column ReadChannel(ByteReader& in, const std::string& name, int components, int64_t count) {
  const size_t size = in.Expect(count, components * sizeof(Stored)) ? count * components : 0;
  if (name == "id" || name == "particleId" || name == "object" || std::is_integral_v<Stored>) {
    std::vector<int32_t> values(size);
    for (int32_t& value : values) value = static_cast<int32_t>(std::llrint(in.Big<Stored>()));
    return {name, components, std::move(values)};
  }
  std::vector<float> values(size);
  for (float& value : values) value = static_cast<float>(in.Big<Stored>());
  return {name, components, std::move(values)};
}

// Reads and writes an nCache's IFF chunks. In a .mcx they have 64-bit lengths and more padding.
class Chunks {
 public:
  explicit Chunks(bool is_wide) : word_(is_wide ? 8 : 4) {}

  const char* group_tag() const { return word_ == 8 ? "FOR8" : "FOR4"; }
  size_t SizeOf(size_t payload) const { return 2 * word_ + payload + PaddingOf(payload); }

  void WriteHead(const char* tag, size_t payload, ByteWriter& out) const {
    out.Text(tag);
    if (word_ == 4) return out.Big(static_cast<uint32_t>(payload));
    out.Big<uint32_t>(0);
    out.Big<uint64_t>(payload);
  }
  void Write(const char* tag, size_t payload, ByteWriter& out,
             absl::FunctionRef<void()> fill) const {
    WriteHead(tag, payload, out);
    fill();
    out.Text(std::string(PaddingOf(payload), '\0'));
  }

  // Returns the next chunk's tag and payload.
  std::pair<std::string_view, std::string_view> Read(ByteReader& in) const {
    const std::string_view tag = in.Take(word_).substr(0, 4);
    const std::string_view payload = in.Take(word_ == 8 ? in.Big<int64_t>() : in.Big<uint32_t>());
    if (tag != group_tag()) in.Take(static_cast<int64_t>(PaddingOf(payload.size())));
    return {tag, payload};
  }

 private:
  size_t PaddingOf(size_t payload) const { return (word_ - payload % word_) % word_; }

  int word_;
};

// Returns the channels in the order that Maya needs: the ids, their count as one number, and the
// rest.
std::vector<Column> NCacheChannels(PointCloud cloud) {
  const auto count = static_cast<int32_t>(cloud.count);
  cloud.columns.insert(cloud.columns.begin(), {"count", 1, std::vector{count}});
  if (cloud.Find("id") == nullptr) {
    std::vector<int32_t> ids(count);
    for (int32_t i = 0; i < count; ++i) ids[i] = i;
    cloud.columns.push_back({"id", 1, std::move(ids)});
  }
  ToMayaColumns(cloud, "id");
  std::ranges::stable_partition(cloud.columns,
                                [](const Column& column) { return column.name == "id"; });
  return std::move(cloud.columns);
}

std::string ChannelName(const CacheContext& context, const Column& column) {
  return Identifiers().Allocate(context.name) + "_" + column.name;
}

void WriteNCache(PointCloud cloud, int32_t tick, const CacheContext& context, bool is_wide,
                 ByteWriter& out) {
  const Chunks chunks(is_wide);
  chunks.WriteHead(chunks.group_tag(), 4 + 3 * chunks.SizeOf(4), out);
  out.Text("CACH");
  chunks.Write("VRSN", 4, out, [&] { out.Little(std::array{'0', '.', '1', '\0'}); });
  for (const char* tag : {"STIM", "ETIM"}) chunks.Write(tag, 4, out, [&] { out.Big(tick); });

  const size_t points = cloud.count;
  const std::vector<Column> columns = NCacheChannels(std::move(cloud));
  const auto count_of = [&](const Column& column) { return column.name == "count" ? 1 : points; };
  const auto bytes_of = [&](const Column& column) {
    return count_of(column) * (column.components == 3 ? 3 * sizeof(float) : sizeof(double));
  };
  size_t total = 4;
  for (const Column& column : columns) {
    total += chunks.SizeOf(ChannelName(context, column).size() + 1) + chunks.SizeOf(4) +
             chunks.SizeOf(bytes_of(column));
  }
  if (!is_wide && total > INT32_MAX)
    return out.Fail(absl::InvalidArgumentError("a .mc file holds 2 GiB at most; write .mcx"));
  chunks.WriteHead(chunks.group_tag(), total, out);
  out.Text("MYCH");
  for (const Column& column : columns) {
    const std::string name = ChannelName(context, column) + '\0';
    const bool is_vector = column.components == 3;
    chunks.Write("CHNM", name.size(), out, [&] { out.Text(name); });
    chunks.Write("SIZE", 4, out, [&] { out.Big(static_cast<int32_t>(count_of(column))); });
    chunks.Write(is_vector ? "FVCA" : "DBLA", bytes_of(column), out, [&] {
      is_vector ? WriteValues<float>(column, out) : WriteValues<double>(column, out);
    });
  }
  if (context.origin.empty()) return;
  // The origin has its own group, because readers assume that the header's size is fixed and that
  // MYCH holds only channels.
  chunks.WriteHead(chunks.group_tag(), 4 + chunks.SizeOf(context.origin.size()), out);
  out.Text("SPDR");
  chunks.Write("ORGN", context.origin.size(), out, [&] { out.Text(context.origin); });
}

int32_t TickAt(double frame, const CacheContext& context) {
  return static_cast<int32_t>(TickOf(frame, context.shot.fps));
}

struct StoredChannel {
  std::string_view name, tag, payload;
  int32_t count;
};

// A particle cache names each channel SHAPE_attribute. A geometry cache has one channel named
// SHAPE, which holds the positions.
absl::StatusOr<PointCloud> FirstShapeOf(const std::vector<StoredChannel>& stored) {
  const auto is_vector = [](const StoredChannel& each) { return each.tag.ends_with("VCA"); };
  auto positions = std::ranges::find_if(stored, [&](const StoredChannel& each) {
    return is_vector(each) && each.name.ends_with("_position");
  });
  const bool is_geometry = positions == stored.end();
  if (is_geometry) positions = std::ranges::find_if(stored, is_vector);
  if (positions == stored.end()) return absl::InvalidArgumentError(": the file has no positions");
  const std::string_view prefix = positions->name.substr(0, positions->name.rfind('_') + 1);
  PointCloud cloud{.count = static_cast<size_t>(positions->count)};
  for (const StoredChannel& each : is_geometry ? std::span(&*positions, 1) : std::span(stored)) {
    if (!each.name.starts_with(prefix) || each.count != positions->count) continue;
    const std::string name(is_geometry ? "position" : each.name.substr(prefix.size()));
    if (name == "count") continue;
    ByteReader in(each.payload);
    cloud.columns.push_back(
        (each.tag[0] == 'D' ? ReadChannel<double>
                            : ReadChannel<float>)(in, name, is_vector(each) ? 3 : 1, each.count));
    if (!in.ok()) return in.status();
  }
  return cloud;
}

enum PdcType : int32_t { kPdcInt, kPdcInts, kPdcDouble, kPdcDoubles, kPdcVector, kPdcVectors };

}  // namespace

void WriteMc(PointCloud cloud, double frame, const CacheContext& context, ByteWriter& out) {
  WriteNCache(std::move(cloud), TickAt(frame, context), context, /*is_wide=*/false, out);
}

void WriteMcx(PointCloud cloud, double frame, const CacheContext& context, ByteWriter& out) {
  WriteNCache(std::move(cloud), TickAt(frame, context), context, /*is_wide=*/true, out);
}

absl::Status WriteNCacheXml(const CacheIndex& index) {
  const auto tick = [&](size_t entry) { return TickAt(index.entries[entry].frame, index.context); };
  const size_t last = index.entries.size() - 1;
  const int32_t per_frame = TickAt(1, index.context);
  const int32_t rate = last > 0 ? tick(1) - tick(0) : per_frame;
  bool is_regular = true;
  for (size_t i = 0; i < last; ++i) is_regular &= tick(i + 1) - tick(i) == rate;
  std::string text =
      absl::StrFormat(R"(<?xml version="1.0"?>
<Autodesk_Cache_File>
  <cacheType Type="OneFilePerFrame" Format="%s"/>
  <time Range="%d-%d"/>
  <cacheTimePerFrame TimePerFrame="%d"/>
  <cacheVersion Version="2.0"/>
  <Channels>
)",
                      index.extension == ".mcx" ? "mcx" : "mcc", tick(0), tick(last), per_frame);
  int number = 0;
  for (const Column& column : NCacheChannels(index.schema)) {
    absl::StrAppendFormat(
        &text,
        R"(    <channel%d ChannelName="%s" ChannelType="%s" ChannelInterpretation="%s" )"
        R"(SamplingType="%s" SamplingRate="%d" StartTime="%d" EndTime="%d"/>)"
        "\n",
        number++, ChannelName(index.context, column),
        column.components == 3 ? "FloatVectorArray" : "DoubleArray", column.name,
        is_regular ? "Regular" : "Irregular", rate, tick(0), tick(last));
  }
  return index.write(index.suffix, [&](ByteWriter& out) {
    out.Text(text + "  </Channels>\n</Autodesk_Cache_File>\n");
  });
}

absl::StatusOr<CacheFile> ReadNCache(std::string&& bytes) {
  const Chunks chunks(bytes.starts_with("FOR8"));
  if (!bytes.starts_with(chunks.group_tag()))
    return absl::InvalidArgumentError(": this is not an nCache file");
  ByteReader in(bytes);
  chunks.Read(in);
  ByteReader group(chunks.Read(in).second);
  group.Take(4);
  std::vector<StoredChannel> stored;
  for (StoredChannel next = {}; !group.rest().empty();) {
    std::tie(next.tag, next.payload) = chunks.Read(group);
    if (next.tag == "TIME") {
      return absl::InvalidArgumentError(
          ": this cache is in one file; save it with one file for each frame");
    }
    if (next.tag == "CHNM") next.name = BeforeNul(next.payload);
    if (next.tag == "SIZE") next.count = ByteReader(next.payload).Big<int32_t>();
    for (const char* array : {"DBLA", "FBCA", "DVCA", "FVCA"}) {
      if (next.tag == array) stored.push_back(next);
    }
  }
  if (!group.ok()) return group.status();
  absl::StatusOr<PointCloud> cloud = FirstShapeOf(stored);
  if (!cloud.ok()) return cloud.status();
  FromApplicationNames(*cloud, MayaNames("id"));
  return CacheFile{.cloud = *std::move(cloud), .space = kMayaSpace};
}

std::filesystem::path NCacheXmlOf(const std::filesystem::path& frame) {
  static const std::regex ending(R"(Frame-?\d+(Tick\d+)?\.\w+$)");
  return frame.parent_path() / (std::regex_replace(frame.filename().string(), ending, "") + ".xml");
}

std::optional<double> NCacheFps(const std::filesystem::path& frame) {
  static const std::regex ticks(R"(\sTimePerFrame\s{0,9}=\s{0,9}["']([1-9]\d{0,8})["'])");
  const std::string xml = wire::ReadFile(NCacheXmlOf(frame), 1 << 20).value_or("");
  std::smatch match;
  if (!std::regex_search(xml, match, ticks)) return std::nullopt;
  return kTicksPerSecond / std::stoi(match.str(1));
}

void WritePdc(PointCloud cloud, double /*frame*/, const CacheContext& context, ByteWriter& out) {
  ToMayaColumns(cloud, "particleId");
  out.Text("PDC ");
  // These are the version, the byte order, two unused words, and the counts of points and records.
  for (const size_t word : {1UL, 1UL, 0UL, 0UL, cloud.count, cloud.columns.size()})
    out.Big(static_cast<int32_t>(word));
  for (const Column& column : cloud.columns) {
    out.Big(static_cast<int32_t>(column.name.size()));
    out.Text(column.name);
    out.Big<int32_t>(column.components == 3 ? kPdcVectors : kPdcDoubles);
    WriteValues<double>(column, out);
  }
  // The origin follows the records, because no record can hold text and readers stop after the
  // number of records that the header gives.
  out.Text(context.origin);
}

absl::StatusOr<CacheFile> ReadPdc(std::string&& bytes) {
  ByteReader in(bytes);
  if (in.Take(4) != "PDC ") return absl::InvalidArgumentError(": this is not a .pdc file");
  in.Take(4 * sizeof(int32_t));
  const auto count = in.Big<int32_t>();
  PointCloud cloud{.count = static_cast<size_t>(count)};
  for (auto records = in.Big<int32_t>(); records > 0 && in.ok(); --records) {
    const std::string name(in.Take(in.Big<int32_t>()));
    // Maya ends its files with this name, which has no data after it.
    if (name == "ghostFrames") break;
    const auto type = in.Big<int32_t>();
    if (type == kPdcInts) {
      cloud.columns.push_back(ReadChannel<int32_t>(in, name, 1, count));
    } else if (type == kPdcDoubles || type == kPdcVectors) {
      cloud.columns.push_back(ReadChannel<double>(in, name, type == kPdcVectors ? 3 : 1, count));
    } else if (type == kPdcInt || type == kPdcDouble || type == kPdcVector) {
      in.Take(type == kPdcInt ? 4 : type == kPdcDouble ? 8 : 24);
    } else {
      return absl::InvalidArgumentError(": an attribute is of a type that is not known");
    }
  }
  if (!in.ok()) return in.status();
  FromApplicationNames(cloud, MayaNames("particleId"));
  return CacheFile{.cloud = std::move(cloud), .space = kMayaSpace};
}

}  // namespace spindrift::client
