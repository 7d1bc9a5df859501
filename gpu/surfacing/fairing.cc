#include "gpu/surfacing/fairing.h"

#include <bit>

namespace spindrift::surfacing {
namespace {

// Two passes leave few triangles so thin that they would shorten the step of diffusion.
constexpr int kRelaxPasses = 2;
// The standard deviations of three blurs, in particle diameters. The first must span a few bumps,
// to tell them from an edge. The second smooths the normals, at a smoothing of 1, and the third is
// how far the vertices look to fit them.
constexpr double kFeatureDeviation = 1.2, kNormalDeviation = 2.4, kFitDeviation = 3;
// The steepest bumps look like edges. A narrower first round lowers them for the second.
constexpr double kFirstRoundStrength = 0.5;
// One cycle is a box filter, which lets a fifth of the finest detail through. Each further cycle
// divides that by five.
constexpr int kFeatureCycles = 2, kSmoothingCycles = 3;
// A round moves no vertex farther than this, in particle diameters, from where it was.
constexpr double kMaxDisplacement = 0.75;

}  // namespace

Fairing::Fairing(Device& device, DeviceSurface& mesh, double voxel_size)
    : device_(device), mesh_(mesh), voxel_size_(voxel_size) {
  const int32_t count = mesh.corner_count;
  Buffer<uint64_t> keys(device);
  Buffer<int32_t> indices(device);
  keys.Reserve(int64_t{2} * count);
  indices.Reserve(int64_t{2} * count);
  starts_.Reserve(mesh.vertex_count + 1);
  wedges_.Reserve(count);
  device.Launch("surface.corner_keys", {0, count}, KeyCorners{mesh.corners, keys, indices});
  device.SortPairs("surface.sort", keys.data(), indices.data(), keys.data() + count,
                   indices.data() + count, count,
                   std::bit_ceil(static_cast<uint64_t>(mesh.vertex_count)) - 1);
  device.Launch("surface.rings", {0, count},
                LinkRings{mesh.corners, {indices.data() + count}, count, starts_, wedges_});
}

void Fairing::UpdateNormals() {
  device_.Launch("surface.normals", vertices(),
                 ComputeNormals{rings(), positions(), mesh_.normals});
}

void Fairing::Relax() {
  Buffer<Vec3f> relaxed(device_);
  relaxed.Reserve(mesh_.vertex_count);
  for (int pass = 0; pass < kRelaxPasses; ++pass) {
    UpdateNormals();
    device_.Launch("surface.relax", vertices(),
                   RelaxVertices{rings(), positions(), mesh_.normals, relaxed});
    std::swap(mesh_.positions, relaxed);
  }
}

template <class T>
void Fairing::Blur(const char* label, double deviation, int cycles, Buffer<T>& values,
                   In<T> sources) {
  const double explicit_steps = deviation * deviation / 2 / kDiffusionStep / cycles;
  const int64_t steps = RoundToInt(Sqrt(3 * explicit_steps + 0.25) - 0.5);
  Buffer<T> others(device_);
  others.Reserve(mesh_.vertex_count);
  for (int64_t i = 0; i < cycles * steps; ++i) {
    device_.Launch(
        label, vertices(),
        Diffuse<T>{rings(), rates_, sources, static_cast<int32_t>(i % steps), values, others});
    std::swap(values, others);
  }
}

Buffer<Symmetric<float>> Fairing::FindFeatures(double diameter) {
  Buffer<NormalMoments> moments(device_);
  Buffer<Symmetric<float>> conductivity(device_);
  moments.Reserve(mesh_.vertex_count);
  conductivity.Reserve(mesh_.vertex_count);
  device_.Launch("surface.weigh", vertices(), WeighEdges{rings(), positions(), {}, rates_});
  device_.Launch("surface.moments", vertices(), StartMoments{mesh_.normals, moments});
  Blur("surface.blur_moments", kFeatureDeviation * diameter, kFeatureCycles, moments);
  device_.Launch("surface.conductivity", vertices(), MakeConductivity{moments, conductivity});
  return conductivity;
}

void Fairing::Fair(double diameter, double strength) {
  UpdateNormals();
  const Buffer<Symmetric<float>> conductivity = FindFeatures(diameter);
  device_.Launch("surface.weigh", vertices(),
                 WeighEdges{rings(), positions(), conductivity, rates_});
  Blur("surface.blur_normals", kNormalDeviation * diameter * strength, kSmoothingCycles,
       mesh_.normals);
  Buffer<float> misfits(device_), heights(device_);
  misfits.Reserve(mesh_.vertex_count);
  heights.Reserve(mesh_.vertex_count);
  device_.Launch("surface.misfit", vertices(),
                 MeasureMisfit{rings(), positions(), rates_, mesh_.normals, misfits, heights});
  Blur<float>("surface.fit", kFitDeviation * diameter * strength, kSmoothingCycles, heights,
              misfits);
  device_.Launch(
      "surface.raise", vertices(),
      RaiseVertices{mesh_.normals, heights, static_cast<float>(kMaxDisplacement * diameter),
                    static_cast<float>(voxel_size_), mesh_.positions});
}

void Fairing::Smooth(double diameter, double smoothing) {
  Relax();
  if (smoothing == 0) return;
  rates_.Reserve(mesh_.corner_count);
  Fair(diameter, kFirstRoundStrength * Sqrt(smoothing));
  Fair(diameter, Sqrt(smoothing));
}

}  // namespace spindrift::surfacing
