#include "gpu/surfacing/surfacer.h"

#include <cmath>
#include <optional>

#include <absl/strings/str_format.h>

#include "gpu/geometry/device_mesh.h"
#include "gpu/particles/key_bits.h"
#include "gpu/surfacing/fairing.h"
#include "gpu/surfacing/grid_kernels.h"
#include "gpu/surfacing/march_kernels.h"
#include "gpu/surfacing/void_kernels.h"
#include "gpu/surfacing/wall_kernels.h"

namespace spindrift {
namespace surfacing {
namespace {

// The bytes that each item is estimated to take, on the device and on the host together.
constexpr int64_t kParticleBytes = 160, kBlockBytes = 240, kSampleBytes = 14;
constexpr int64_t kVertexBytes = 100, kTriangleBytes = 40, kAttributeBytes = 40;
constexpr int64_t kWallBytes = 600;
// A block may hold at most this many times the particles that their radius implies. The work grows
// with the square of that ratio.
constexpr double kMaxCrowding = 100;
// A blob's support radius, in particle diameters, is the first of these plus the second times the
// square root of SurfacingJob::smoothing. The default spans the gaps in a stretched stream.
constexpr double kBaseSupport = 1.7, kSupportPerSmoothing = 0.6;
// A neighbourhood counts as full of liquid if it has this fraction of the particles that would fill
// it exactly.
constexpr double kInteriorFill = 0.9;
// A support radius may exceed a whole number of voxels by this much without widening the blocks.
constexpr double kWidthTolerance = 1e-4;
// The widest SIMD width. A block's layers are padded to it, so that no group of lanes spans two.
constexpr int32_t kLayerAlignment = 16;
// Voids are found by a box blur that reaches this many particle diameters to each side.
constexpr double kVoidReach = 1;
// At this many particle diameters from a wall, the field is within 5% of its value in the bulk.
constexpr double kWallReach = 1;
// The extended field ends this many particle diameters behind a wall, or one voxel if that is more.
// Marching cubes and the fairing round its edge, which must not show in front of the wall.
constexpr double kWallMargin = 1;

struct Points {
  explicit Points(Device& device) : block(device), position(device) {}

  PointView Reserve(int32_t new_count) {
    count = new_count;
    block.Reserve(count);
    position.Reserve(int64_t{3} * count);
    return view = {block, ThreeColumns<VectorOut>(position.data(), count)};
  }

  Buffer<int32_t> block;
  Buffer<float> position;
  int32_t count = 0;
  PointView view;
};

template <class T>
Buffer<T> Reserved(Device& device, int64_t count) {
  Buffer<T> buffer(device);
  buffer.Reserve(count);
  return buffer;
}

template <class T>
absl::StatusOr<std::vector<T>> Fetch(Device& device, const Buffer<T>& buffer, int64_t count) {
  HostBuffer<T> host(device);
  ASSIGN_OR_RETURN(const std::span<const T> values, host.Read(buffer.data(), count));
  return std::vector<T>(values.begin(), values.end());
}

// Runs one job. Each buffer is reserved only once, so its views stay valid.
class Surfacer {
 public:
  Surfacer(Device& device, const SurfacingJob& job,
           absl::FunctionRef<absl::Status(int64_t)> reserve_memory)
      : device_(device), job_(job), reserve_memory_(reserve_memory) {
    const double diameter = 2 * job.radius / job.voxel_size;
    const double support_radius =
        diameter * (kBaseSupport + kSupportPerSmoothing * Sqrt(job.smoothing));
    sizes_ = {static_cast<float>(diameter), static_cast<float>(support_radius)};
    grid_.width = Max(static_cast<int32_t>(std::ceil(support_radius - kWidthTolerance)), 2);
    grid_.layer_stride =
        (grid_.width * grid_.width + kLayerAlignment - 1) / kLayerAlignment * kLayerAlignment;
  }

  absl::StatusOr<ParticleSurface> Run() {
    RETURN_IF_ERROR(Account(std::ssize(job_.positions), kParticleBytes, 3));
    RETURN_IF_ERROR(SortParticles());
    RETURN_IF_ERROR(PlaceWalls());
    MakeBlobs();
    Sample();
    FillVoids();
    ExtendToWalls();
    RETURN_IF_ERROR(March());
    Finish();
    ParticleSurface surface;
    ASSIGN_OR_RETURN(surface.positions, Fetch(device_, mesh_.positions, mesh_.vertex_count));
    ASSIGN_OR_RETURN(surface.normals, Fetch(device_, mesh_.normals, mesh_.vertex_count));
    ASSIGN_OR_RETURN(surface.corners, Fetch(device_, mesh_.corners, mesh_.corner_count));
    for (const std::vector<Vec3f>& values : job_.attributes) {
      ASSIGN_OR_RETURN(surface.attributes.emplace_back(), Interpolate(values));
    }
    return surface;
  }

 private:
  int32_t samples_per_block() const { return grid_.width * grid_.layer_stride; }

  // Accounts for the memory of these items, and checks that 32-bit indices can address them.
  // `words` is how many indices each item needs.
  absl::Status Account(int64_t items, int64_t bytes_each, int64_t words) {
    if (items * words >= INT32_MAX - 64)
      return absl::OutOfRangeError("the surface is too large to be indexed; raise the voxel size");
    return reserve_memory_(bytes_ += items * bytes_each);
  }

  absl::Status SortParticles() {
    const auto count = static_cast<int32_t>(job_.positions.size());
    const double block_metres = job_.voxel_size * grid_.width;
    const Buffer<Vec3f> positions(device_, job_.positions);
    auto unsorted = Reserved<BlockKey>(device_, count);
    auto sorted = Reserved<BlockKey>(device_, count);
    auto indices = Reserved<int32_t>(device_, count);
    source_indices_.Reserve(count);
    device_.Launch("surface.keys", {0, count},
                   ComputeBlockKeys{positions, block_metres, unsorted, indices});
    ASSIGN_OR_RETURN(const Tally out_of_range, device_.TakeTally());
    if (out_of_range.peak > 0) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "particle %d is not within %.0f m of the origin, where the grid ends at this radius",
          out_of_range.peak, block_metres * kBlockShift));
    }
    ASSIGN_OR_RETURN(const uint64_t bits, KeyBits(device_, 1).Measure(unsorted, count));
    device_.SortPairs("surface.sort", unsorted.data(), indices.data(), sorted.data(),
                      source_indices_.data(), count, bits);
    RETURN_IF_ERROR(KeepDistinct(sorted, count));
    for (int axis = 0; axis < 3; ++axis) RETURN_IF_ERROR(Dilate(axis));
    RETURN_IF_ERROR(Account(blocks_, kBlockBytes + kSampleBytes * samples_per_block(),
                            Max(samples_per_block(), kNeighborCount)));

    neighbors_.Reserve(int64_t{blocks_} * kNeighborCount);
    starts_.Reserve(blocks_ + 1);
    device_.Launch("surface.link", {0, (blocks_ - 1) / LinkBlocks::kRun + 1},
                   LinkBlocks{keys_, blocks_, sorted, count, neighbors_, starts_});
    is_interior_.Reserve(blocks_);
    grid_ = {grid_.width, grid_.layer_stride, keys_, neighbors_, starts_, is_interior_};
    const double particles_across = static_cast<float>(grid_.width) / sizes_.diameter;
    const double particles_per_block = particles_across * particles_across * particles_across;
    device_.Launch(
        "surface.deep", {0, blocks_},
        FindInteriorBlocks{
            grid_, static_cast<int32_t>(kInteriorFill * kNeighborCount * particles_per_block),
            is_interior_});
    device_.Launch("surface.place", {0, blocks_},
                   LocalizeParticles{grid_, positions, source_indices_, job_.voxel_size,
                                     particles_.Reserve(count)});
    ASSIGN_OR_RETURN(const Tally fullest, device_.TakeTally());
    if (static_cast<double>(fullest.peak) <= kMaxCrowding * particles_per_block)
      return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrFormat(
        "a radius of %g m is far too large, since %d particles lie within %.3g m of each other",
        job_.radius, fullest.peak, block_metres));
  }

  absl::Status KeepDistinct(In<BlockKey> sorted, int32_t count) {
    PrefixSum marks(device_);
    device_.Launch("surface.mark_blocks", {0, count}, MarkNewKeys{sorted, marks.Counts(count)});
    ASSIGN_OR_RETURN(const int64_t distinct, marks.Scan("surface.scan"));
    blocks_ = static_cast<int32_t>(distinct);
    keys_.Reserve(blocks_);
    device_.Launch("surface.keep_blocks", {0, count},
                   KeepMarkedKeys{sorted, marks.offsets(), keys_});
    return device_.Sync();
  }

  // Adds the blocks on both sides of each existing block along one axis.
  absl::Status Dilate(int axis) {
    RETURN_IF_ERROR(Account(blocks_, 0, 3));
    RETURN_IF_ERROR(reserve_memory_(bytes_ + blocks_ * kBlockBytes));
    const int32_t count = 3 * blocks_;
    auto dilated = Reserved<BlockKey>(device_, count);
    auto sorted = Reserved<BlockKey>(device_, count);
    auto indices = Reserved<int32_t>(device_, int64_t{2} * count);
    device_.Launch("surface.widen", {0, count},
                   DilateKeys{keys_, blocks_, StepAlong(axis), dilated, indices});
    ASSIGN_OR_RETURN(const uint64_t bits, KeyBits(device_, 1).Measure(dilated, count));
    device_.SortPairs("surface.sort", dilated.data(), indices.data(), sorted.data(),
                      indices.data() + count, count, bits);
    return KeepDistinct(sorted, count);
  }

  absl::Status PlaceWalls() {
    RETURN_IF_ERROR(Account(std::ssize(job_.walls), kWallBytes, 3));
    // The walls' sides come from the particles, so their triangles need no welding or winding.
    IndexedMesh soup = {.is_watertight = true};
    for (const Triangle& wall : job_.walls) {
      const auto first = static_cast<int32_t>(soup.vertices.size());
      soup.vertices.insert(soup.vertices.end(), {wall.a, wall.b, wall.c});
      soup.faces.push_back({first, first + 1, first + 2});
    }
    if (soup.faces.empty()) return absl::OkStatus();
    const Mesh mesh(std::move(soup));
    if (mesh.triangles().empty()) return absl::OkStatus();
    walls_.emplace(device_, mesh);
    is_at_wall_.Reserve(blocks_);
    const double reach = Max(wall_margin() + job_.voxel_size, grid_.width * job_.voxel_size);
    device_.Launch("surface.find_walls", {0, blocks_},
                   FindBlocksAtWalls{wall_view(), reach, is_at_wall_, {is_interior_.data()}});
    return absl::OkStatus();
  }

  double wall_reach() const { return kWallReach * 2 * job_.radius; }
  double wall_margin() const { return Max(kWallMargin * 2 * job_.radius, job_.voxel_size); }
  WallView wall_view() const {
    return {walls_->interior().bvh, grid_, particles_.view.position, job_.voxel_size};
  }

  void MakeBlobs() {
    const Domain all = {0, particles_.count};
    blobs_.Reserve(all.end);
    device_.Launch("surface.spread", all,
                   MeasureCovariance{grid_, particles_.view, sizes_, blobs_});
    device_.Launch("surface.shape", all, FitBlobs{grid_, particles_.view, sizes_, blobs_});
  }

  BlobView blob_view() const { return {grid_, particles_.view.position, blobs_}; }

  void Sample() {
    field_.Reserve(int64_t{blocks_} * samples_per_block());
    device_.Launch("surface.field", {0, blocks_ * grid_.layer_stride},
                   SampleField{blob_view(), field_});
  }

  void FillVoids() {
    const auto reach = static_cast<int32_t>(RoundToInt(kVoidReach * sizes_.diameter));
    if (reach == 0) return;
    auto along_x = Reserved<float>(device_, int64_t{blocks_} * samples_per_block());
    auto along_y = Reserved<float>(device_, int64_t{blocks_} * samples_per_block());
    device_.Launch("surface.voids", {0, blocks_}, BlurField{{grid_, field_}, 0, reach, along_x});
    device_.Launch("surface.voids", {0, blocks_}, BlurField{{grid_, along_x}, 1, reach, along_y});
    device_.Launch("surface.voids", {0, blocks_}, BlurField{{grid_, along_y}, 2, reach, field_});
  }

  void ExtendToWalls() {
    if (!walls_) return;
    auto extended = Reserved<float>(device_, int64_t{blocks_} * samples_per_block());
    device_.Launch(
        "surface.extend", {0, blocks_ * grid_.width * grid_.width},
        ExtendFieldToWalls{
            wall_view(), {grid_, field_}, is_at_wall_, wall_reach(), wall_margin(), extended});
    std::swap(field_, extended);
  }

  absl::Status March() {
    const Domain all = {0, blocks_};
    const SampledField field = {grid_, field_};
    const Buffer<CubeCase> cases(device_, CubeCases());
    auto summaries = Reserved<int32_t>(device_, blocks_);
    auto marks = Reserved<CubeMark>(device_, int64_t{blocks_} * samples_per_block());
    PrefixSum first_vertices(device_), first_triangles(device_);
    device_.Launch("surface.summarise", all, SummariseBlocks{field, summaries});
    device_.Launch("surface.mark_cubes", all,
                   ClassifyCubes{field, summaries, cases, marks, first_vertices.Counts(blocks_),
                                 first_triangles.Counts(blocks_)});
    ASSIGN_OR_RETURN(const int64_t vertices, first_vertices.Scan("surface.scan"));
    ASSIGN_OR_RETURN(const int64_t triangles, first_triangles.Scan("surface.scan"));
    RETURN_IF_ERROR(Account(
        vertices,
        kVertexBytes + Fairing::kVertexBytes + kAttributeBytes * std::ssize(job_.attributes), 3));
    RETURN_IF_ERROR(Account(triangles, kTriangleBytes, 3));

    mesh_.vertex_count = static_cast<int32_t>(vertices);
    mesh_.corner_count = static_cast<int32_t>(3 * triangles);
    mesh_.positions.Reserve(vertices);
    mesh_.normals.Reserve(vertices);
    mesh_.corners.Reserve(3 * triangles);
    device_.Launch(
        "surface.vertices", all,
        MakeVertices{field, marks, first_vertices.offsets(), job_.voxel_size,
                     vertices_.Reserve(mesh_.vertex_count), mesh_.positions, mesh_.normals});
    device_.Launch("surface.triangles", all,
                   MakeTriangles{field, marks, cases, first_vertices.offsets(),
                                 first_triangles.offsets(), mesh_.corners});
    return absl::OkStatus();
  }

  void Finish() {
    if (mesh_.vertex_count == 0) return;
    Fairing fairing(device_, mesh_, job_.voxel_size);
    fairing.Smooth(sizes_.diameter, job_.smoothing);
    if (walls_) {
      device_.Launch("surface.cut", {0, mesh_.vertex_count},
                     MoveVerticesToWalls{wall_view(), is_at_wall_, vertices_.block, job_.overlap,
                                         mesh_.positions});
    }
    fairing.UpdateNormals();
  }

  absl::StatusOr<std::vector<Vec3f>> Interpolate(const std::vector<Vec3f>& particle_values) {
    const Buffer<Vec3f> values(device_, particle_values);
    auto means = Reserved<Vec3f>(device_, vertices_.count);
    device_.Launch(
        "surface.dress", {0, vertices_.count},
        InterpolateAtVertices{blob_view(), source_indices_, values, vertices_.view, means});
    return Fetch(device_, means, vertices_.count);
  }

  Device& device_;
  const SurfacingJob& job_;
  const absl::FunctionRef<absl::Status(int64_t)> reserve_memory_;
  int64_t bytes_ = 0;
  BlobSizes sizes_ = {};
  BlockGrid grid_ = {};
  int32_t blocks_ = 0;
  Buffer<BlockKey> keys_{device_};
  Buffer<int32_t> neighbors_{device_}, starts_{device_}, is_interior_{device_};
  // The index in the job of each sorted particle.
  Buffer<int32_t> source_indices_{device_};
  Points particles_{device_}, vertices_{device_};
  Buffer<Blob> blobs_{device_};
  Buffer<float> field_{device_};
  std::optional<DeviceMesh> walls_;
  Buffer<int32_t> is_at_wall_{device_};
  DeviceSurface mesh_{device_};
};

}  // namespace
}  // namespace surfacing

absl::StatusOr<ParticleSurface> MakeSurface(
    Device& device, const SurfacingJob& job,
    absl::FunctionRef<absl::Status(int64_t)> reserve_memory) {
  if (job.positions.empty())
    return ParticleSurface{.attributes = std::vector<std::vector<Vec3f>>(job.attributes.size())};
  return surfacing::Surfacer(device, job, reserve_memory).Run();
}

}  // namespace spindrift
