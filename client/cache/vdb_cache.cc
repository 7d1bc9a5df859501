// OpenVDB's file format, version 224, with the fog volume `density` and the grid `velocity`. The
// library itself would stamp each file with a random id, and frames must be the same bytes on every
// run.
#include "client/cache/format.h"
#include "client/cache/volume.h"
#include "client/hash/sha256.h"

namespace spindrift::client {
namespace {

using Coordinates = Volume::Coordinates;

// How many low bits of a coordinate lie within a node, from the root's children down to a voxel.
constexpr int kLevelBits[] = {12, 7, 3, 0};
// The letters "VDB " as a number.
constexpr int64_t kVdbMagic = 0x56444220;
constexpr uint32_t kStoresOnlyActiveValues = 2;
// This byte precedes a node's values, and says that all inactive values equal the background.
constexpr uint8_t kInactiveAreBackground = 0;

Coordinates CornerOf(Coordinates at, int level) {
  for (int32_t& part : at) part &= ~((1 << kLevelBits[level]) - 1);
  return at;
}

// Returns the index of the child that contains `at`, within its node of that level.
size_t SlotOf(const Coordinates& at, int level) {
  const int bits = kLevelBits[level] - kLevelBits[level + 1];
  size_t slot = 0;
  for (const int32_t part : at)
    slot = slot << bits | (part >> kLevelBits[level + 1] & ((1 << bits) - 1));
  return slot;
}

struct Leaf {
  Coordinates corner;
  const Volume::Block* voxels;
  std::array<uint64_t, 8> active = {};
};

struct Tree {
  // The leaves are in depth-first order.
  std::vector<Leaf> leaves;
  int64_t active = 0;
  Coordinates min = {INT32_MAX, INT32_MAX, INT32_MAX};
  Coordinates max = {INT32_MIN, INT32_MIN, INT32_MIN};
};

Tree TreeOf(const Volume& volume) {
  Tree tree;
  for (const auto& [corner, block] : volume.blocks) {
    Leaf& leaf = tree.leaves.emplace_back(Leaf{corner, block.get()});
    for (int i = 0; i < std::ssize(*block); ++i) {
      if (!((*block)[i].density > 0)) continue;
      leaf.active[i / 64] |= uint64_t{1} << i % 64;
      ++tree.active;
      for (int axis = 0; axis < 3; ++axis) {
        const int32_t at = corner[axis] + (i >> 3 * (2 - axis) & 7);
        tree.min[axis] = std::min(tree.min[axis], at);
        tree.max[axis] = std::max(tree.max[axis], at);
      }
    }
  }
  std::ranges::sort(tree.leaves, {}, [](const Leaf& leaf) {
    return std::tuple(CornerOf(leaf.corner, 0), SlotOf(leaf.corner, 0), SlotOf(leaf.corner, 1));
  });
  return tree;
}

// Groups the leaves by the node of that level that contains them.
std::vector<std::span<const Leaf>> NodesOf(std::span<const Leaf> leaves, int level) {
  std::vector<std::span<const Leaf>> nodes;
  for (size_t first = 0, end = 0; first < leaves.size(); first = end) {
    const Coordinates corner = CornerOf(leaves[first].corner, level);
    while (end < leaves.size() && CornerOf(leaves[end].corner, level) == corner) ++end;
    nodes.push_back(leaves.subspan(first, end - first));
  }
  return nodes;
}

void WriteTopology(std::span<const Leaf> leaves, int level, ByteWriter& out) {
  if (level == 2) return out.Little(leaves[0].active);
  std::vector<uint64_t> children((size_t{1} << 3 * (kLevelBits[level] - kLevelBits[level + 1])) /
                                 64);
  const std::vector<uint64_t> tiles = children;
  for (const Leaf& leaf : leaves) {
    const size_t slot = SlotOf(leaf.corner, level);
    children[slot / 64] |= uint64_t{1} << slot % 64;
  }
  out.LittleArray<uint64_t>(children);
  out.LittleArray<uint64_t>(tiles);
  out.Little(kInactiveAreBackground);
  for (const std::span<const Leaf> child : NodesOf(leaves, level + 1))
    WriteTopology(child, level + 1, out);
}

void WriteString(std::string_view text, ByteWriter& out) {
  out.Little(static_cast<uint32_t>(text.size()));
  out.Text(text);
}

// Returns the part of a grid that precedes the voxels' values.
std::string GridHeaderOf(const Tree& tree, const std::string& name, bool is_vector, double voxel) {
  std::vector<std::array<std::string, 3>> metadata = {
      {"class", "string", is_vector ? "unknown" : "fog volume"},
      {"file_bbox_max", "vec3i", BytesOf(tree.max)},
      {"file_bbox_min", "vec3i", BytesOf(tree.min)},
      {"file_voxel_count", "int64", BytesOf(tree.active)},
      {"name", "string", name}};
  if (is_vector) metadata.push_back({"vector_type", "string", "contravariant relative"});
  std::string head;
  ByteWriter out([&](std::string_view bytes) {
    head += bytes;
    return absl::OkStatus();
  });
  out.Little(kStoresOnlyActiveValues);
  out.Little(static_cast<uint32_t>(metadata.size()));
  for (const auto& entry : metadata) {
    for (const std::string& part : entry) WriteString(part, out);
  }
  WriteString("UniformScaleMap", out);
  for (const double value : {voxel, voxel, 1 / voxel, 1 / (voxel * voxel), 1 / (2 * voxel)})
    out.Little(std::array{value, value, value});
  const std::vector<std::span<const Leaf>> nodes = NodesOf(tree.leaves, 0);
  // The tree has one buffer, a background of zero, and no tiles.
  out.Little<int32_t>(1);
  out.Text(std::string((is_vector ? 3 : 1) * sizeof(float), '\0'));
  out.Little<uint32_t>(0);
  out.Little(static_cast<uint32_t>(nodes.size()));
  for (const std::span<const Leaf> node : nodes) {
    out.Little(CornerOf(node[0].corner, 0));
    WriteTopology(node, 0, out);
  }
  out.Finish().IgnoreError();
  return head;
}

void WriteGrid(const Tree& tree, bool is_vector, double voxel, ByteWriter& out) {
  const std::string name = is_vector ? "velocity" : "density";
  WriteString(name, out);
  WriteString(is_vector ? "Tree_vec3s_5_4_3" : "Tree_float_5_4_3", out);
  // An empty name says that the grid does not instance another grid's tree.
  WriteString("", out);
  const std::string head = GridHeaderOf(tree, name, is_vector, voxel);
  const int64_t start = out.written() + 3 * int64_t{sizeof(int64_t)};
  const int64_t values = start + std::ssize(head);
  out.Little(std::array{start, values,
                        values + std::ssize(tree.leaves) * int64_t{sizeof(Leaf::active) + 1} +
                            tree.active * (is_vector ? 3 : 1) * int64_t{sizeof(float)}});
  out.Text(head);
  for (const Leaf& leaf : tree.leaves) {
    out.Little(leaf.active);
    out.Little(kInactiveAreBackground);
    for (const Volume::Voxel& each : *leaf.voxels) {
      if (each.density > 0) is_vector ? out.Little(each.velocity) : out.Little(each.density);
    }
  }
}

// Readers cache grids by the file's UUID, so it must differ whenever the points do.
std::string UuidOf(const PointCloud& cloud, double voxel) {
  std::string content(BytesOf(voxel));
  for (const auto& [name, width] : {std::pair("position", 3), {"velocity", 3}, {"radius", 1}}) {
    const std::span<const float> values = cloud.Values<float>(name, width);
    content.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  }
  std::string text = Sha256Hex(content).substr(0, 36);
  for (const int dash : {8, 13, 18, 23}) text[dash] = '-';
  return text;
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): every writer has this type.
void WriteVdb(PointCloud cloud, double /*frame*/, const CacheContext& context, ByteWriter& out) {
  const double metres = context.voxel_size > 0 ? context.voxel_size : 2 * context.shot.radius;
  if (cloud.Values<float>("radius", 1).size() != cloud.count || metres == 0) {
    return out.Fail(absl::InvalidArgumentError(
        cloud.Find("radius") != nullptr ? "a volume from this cache needs --voxel-size"
                                        : "the particles' size is not known; give --radius"));
  }
  const double voxel = metres / context.space.unit_metres;
  const absl::StatusOr<Volume> volume = Volume::Of(cloud, voxel);
  if (!volume.ok()) return out.Fail(volume.status());
  const Tree tree = TreeOf(*volume);
  out.Little(kVdbMagic);
  // These are the file format's version, the matching library version, and a flag which says that
  // the grids' offsets are present.
  for (const uint32_t version : {224, 10, 0}) out.Little(version);
  out.Little<uint8_t>(1);
  out.Text(UuidOf(cloud, voxel));
  // The file's metadata comes next, and then the number of grids.
  out.Little<uint32_t>(context.origin.empty() ? 0 : 1);
  if (!context.origin.empty()) {
    for (const char* part : {"spindrift_origin", "string", context.origin.c_str()})
      WriteString(part, out);
  }
  out.Little<uint32_t>(2);
  for (const bool is_vector : {false, true}) WriteGrid(tree, is_vector, voxel, out);
}

}  // namespace spindrift::client
