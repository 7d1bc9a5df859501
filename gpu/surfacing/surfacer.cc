#include "gpu/surfacing/surfacer.h"

#include <cmath>

#include <absl/strings/str_format.h>

#include "gpu/particles/key_bits.h"
#include "gpu/surfacing/grid_kernels.h"
#include "gpu/surfacing/march_kernels.h"

namespace spindrift {
namespace surfacing {
namespace {

// On the device and on the host together.
constexpr int64_t kParticleBytes = 160, kBlockBytes = 240, kSampleBytes = 9;
constexpr int64_t kVertexBytes = 100, kTriangleBytes = 40, kAttributeBytes = 40;
// The work grows with the square of how much closer the particles are than their radius says.
constexpr double kMaxCrowding = 100;

struct Points {
  explicit Points(Device& device) : block(device), place(device) {}

  PointView Reserve(int32_t new_count) {
    count = new_count;
    block.Reserve(count);
    place.Reserve(int64_t{3} * count);
    return view = {block, ThreeColumns<VectorOut>(place.data(), count)};
  }

  Buffer<int32_t> block;
  Buffer<float> place;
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

// Each buffer is reserved once, so its views last.
class Surfacer {
 public:
  Surfacer(Device& device, const SurfacingJob& job,
           absl::FunctionRef<absl::Status(int64_t)> make_room)
      : device_(device), job_(job), make_room_(make_room) {
    const double diameter = 2 * job.radius / job.voxel_size;
    const double reach = diameter * (1.7 + 0.3 * job.smoothing);
    sizes_ = {static_cast<float>(diameter), static_cast<float>(reach)};
    grid_.width = Max(static_cast<int32_t>(std::ceil(reach - 1e-4)), 2);
    grid_.layer = (grid_.width * grid_.width + 15) / 16 * 16;
  }

  absl::StatusOr<ParticleSurface> Run() {
    RETURN_IF_ERROR(Take(std::ssize(job_.positions), kParticleBytes, 3));
    RETURN_IF_ERROR(SortParticles());
    ShapeParticles();
    Sample();
    ParticleSurface surface;
    RETURN_IF_ERROR(March(surface));
    for (const std::vector<Vec3f>& values : job_.attributes) {
      ASSIGN_OR_RETURN(surface.attributes.emplace_back(), Blend(values));
    }
    // The normals come with any blend.
    if (job_.attributes.empty()) RETURN_IF_ERROR(Blend(job_.positions).status());
    ASSIGN_OR_RETURN(surface.normals, Fetch(device_, normals_, vertices_.count));
    return surface;
  }

 private:
  int32_t samples_each() const { return grid_.width * grid_.layer; }

  // `words` is how many 32-bit indices each of the items needs.
  absl::Status Take(int64_t items, int64_t bytes_each, int64_t words) {
    if (items * words >= INT32_MAX - 64)
      return absl::OutOfRangeError("the surface is too large to be indexed; raise the voxel size");
    return make_room_(bytes_ += items * bytes_each);
  }

  absl::Status SortParticles() {
    const auto count = static_cast<int32_t>(job_.positions.size());
    const double block_metres = job_.voxel_size * grid_.width;
    const Buffer<Vec3f> positions(device_, job_.positions);
    auto unsorted = Reserved<BlockKey>(device_, count);
    auto sorted = Reserved<BlockKey>(device_, count);
    auto numbers = Reserved<int32_t>(device_, count);
    rows_.Reserve(count);
    device_.Launch("surface.keys", {0, count},
                   KeyParticles{positions, block_metres, unsorted, numbers});
    ASSIGN_OR_RETURN(const Tally stray, device_.TakeTally());
    if (stray.peak > 0) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "particle %d is not within %.0f m of the origin, where the grid ends at this radius",
          stray.peak, block_metres * kBlockShift));
    }
    ASSIGN_OR_RETURN(const uint64_t bits, KeyBits(device_, 1).Measure(unsorted, count));
    device_.SortPairs("surface.sort", unsorted.data(), numbers.data(), sorted.data(), rows_.data(),
                      count, bits);
    RETURN_IF_ERROR(KeepDistinct(sorted, count));
    for (int axis = 0; axis < 3; ++axis) RETURN_IF_ERROR(Widen(axis));
    RETURN_IF_ERROR(
        Take(blocks_, kBlockBytes + kSampleBytes * samples_each(), Max(samples_each(), kSides)));

    links_.Reserve(int64_t{blocks_} * kSides);
    starts_.Reserve(blocks_ + 1);
    device_.Launch("surface.link", {0, (blocks_ - 1) / LinkBlocks::kRun + 1},
                   LinkBlocks{keys_, blocks_, sorted, count, links_, starts_});
    is_deep_.Reserve(blocks_);
    grid_ = {grid_.width, grid_.layer, keys_, links_, starts_, is_deep_};
    const double across = static_cast<float>(grid_.width) / sizes_.diameter;
    const double each = across * across * across;
    device_.Launch("surface.deep", {0, blocks_},
                   FindDeepBlocks{grid_, static_cast<int32_t>(0.9 * kSides * each), is_deep_});
    device_.Launch(
        "surface.place", {0, blocks_},
        PlaceParticles{grid_, positions, rows_, job_.voxel_size, particles_.Reserve(count)});
    ASSIGN_OR_RETURN(const Tally fullest, device_.TakeTally());
    if (static_cast<double>(fullest.peak) <= kMaxCrowding * each) return absl::OkStatus();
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

  // Adds the blocks on both sides of those that there are.
  absl::Status Widen(int axis) {
    RETURN_IF_ERROR(Take(blocks_, 0, 3));
    RETURN_IF_ERROR(make_room_(bytes_ + blocks_ * kBlockBytes));
    const int32_t count = 3 * blocks_;
    auto spread = Reserved<BlockKey>(device_, count);
    auto sorted = Reserved<BlockKey>(device_, count);
    auto numbers = Reserved<int32_t>(device_, int64_t{2} * count);
    device_.Launch("surface.widen", {0, count},
                   SpreadKeys{keys_, blocks_, StepAlong(axis), spread, numbers});
    ASSIGN_OR_RETURN(const uint64_t bits, KeyBits(device_, 1).Measure(spread, count));
    device_.SortPairs("surface.sort", spread.data(), numbers.data(), sorted.data(),
                      numbers.data() + count, count, bits);
    return KeepDistinct(sorted, count);
  }

  void ShapeParticles() {
    const Domain all = {0, particles_.count};
    blobs_.Reserve(all.end);
    device_.Launch("surface.spread", all, MeasureSpread{grid_, particles_.view, sizes_, blobs_});
    device_.Launch("surface.shape", all, ShapeBlobs{grid_, particles_.view, sizes_, blobs_});
  }

  BlobView blob_view() const { return {grid_, particles_.view.place, blobs_}; }

  void Sample() {
    field_.Reserve(int64_t{blocks_} * samples_each());
    device_.Launch("surface.field", {0, blocks_ * grid_.layer}, SampleField{blob_view(), field_});
  }

  absl::Status March(ParticleSurface& surface) {
    const Domain all = {0, blocks_};
    const SampledField field = {grid_, field_};
    const Buffer<CubeCase> cases(device_, CubeCases());
    auto summaries = Reserved<int32_t>(device_, blocks_);
    auto marks = Reserved<CubeMark>(device_, int64_t{blocks_} * samples_each());
    PrefixSum first_vertices(device_), first_triangles(device_);
    device_.Launch("surface.summarise", all, SummariseBlocks{field, summaries});
    device_.Launch("surface.mark_cubes", all,
                   MarkCubes{field, summaries, cases, marks, first_vertices.Counts(blocks_),
                             first_triangles.Counts(blocks_)});
    ASSIGN_OR_RETURN(const int64_t vertices, first_vertices.Scan("surface.scan"));
    ASSIGN_OR_RETURN(const int64_t triangles, first_triangles.Scan("surface.scan"));
    RETURN_IF_ERROR(
        Take(vertices, kVertexBytes + kAttributeBytes * std::ssize(job_.attributes), 3));
    RETURN_IF_ERROR(Take(triangles, kTriangleBytes, 3));

    auto positions = Reserved<Vec3f>(device_, vertices);
    normals_.Reserve(vertices);
    auto corners = Reserved<int32_t>(device_, 3 * triangles);
    device_.Launch(
        "surface.vertices", all,
        MakeVertices{field, marks, first_vertices.offsets(), job_.voxel_size,
                     vertices_.Reserve(static_cast<int32_t>(vertices)), positions, normals_});
    device_.Launch("surface.triangles", all,
                   MakeTriangles{field, marks, cases, first_vertices.offsets(),
                                 first_triangles.offsets(), corners});
    ASSIGN_OR_RETURN(surface.positions, Fetch(device_, positions, vertices));
    ASSIGN_OR_RETURN(surface.corners, Fetch(device_, corners, 3 * triangles));
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Vec3f>> Blend(const std::vector<Vec3f>& of_particles) {
    const Buffer<Vec3f> values(device_, of_particles);
    auto blends = Reserved<Vec3f>(device_, vertices_.count);
    device_.Launch("surface.dress", {0, vertices_.count},
                   DressVertices{blob_view(), rows_, values, vertices_.view, normals_, blends});
    return Fetch(device_, blends, vertices_.count);
  }

  Device& device_;
  const SurfacingJob& job_;
  const absl::FunctionRef<absl::Status(int64_t)> make_room_;
  int64_t bytes_ = 0;
  BlobSizes sizes_ = {};
  BlockGrid grid_ = {};
  int32_t blocks_ = 0;
  Buffer<BlockKey> keys_{device_};
  Buffer<int32_t> links_{device_}, starts_{device_}, is_deep_{device_};
  // The job's row of each sorted particle.
  Buffer<int32_t> rows_{device_};
  Points particles_{device_}, vertices_{device_};
  Buffer<Blob> blobs_{device_};
  Buffer<float> field_{device_};
  Buffer<Vec3f> normals_{device_};
};

}  // namespace
}  // namespace surfacing

absl::StatusOr<ParticleSurface> MakeSurface(Device& device, const SurfacingJob& job,
                                            absl::FunctionRef<absl::Status(int64_t)> make_room) {
  if (job.positions.empty())
    return ParticleSurface{.attributes = std::vector<std::vector<Vec3f>>(job.attributes.size())};
  return surfacing::Surfacer(device, job, make_room).Run();
}

}  // namespace spindrift
