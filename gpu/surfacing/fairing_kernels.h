// The kernels that fair a closed mesh. See fairing.h for the method. Lengths are in voxels.
#pragma once

#include "gpu/device/kernel.h"
#include "gpu/math/symmetric.h"

namespace spindrift::surfacing {

// One of the triangles round a vertex, which has the corners (the vertex, `next`, `previous`).
struct Wedge {
  int32_t next, previous;
};

// Each vertex's one-ring. A vertex has one edge for each of its wedges, which leads to `next`.
struct Rings {
  // The index of each vertex's first wedge, followed by the total number of wedges.
  In<int32_t> starts;
  In<Wedge> wedges;

  template <class Visit>
  SD_INLINE void ForEach(int32_t vertex, const Visit& visit) const {
    for (int32_t i = starts[vertex], end = starts[vertex + 1]; i < end; ++i) visit(i, wedges[i]);
  }
};

// The vertices' positions in metres, of which kernels use only differences.
struct VertexPositions {
  In<Vec3f> metres;
  float voxels_per_metre;

  SD_INLINE Vec3f Edge(int32_t from, int32_t to) const {
    return (metres[to] - metres[from]) * voxels_per_metre;
  }
};

SD_INLINE Vec3f UnitOr(const Vec3f& v, const Vec3f& fallback) {
  // A vector whose squared length is no more than this has no reliable direction.
  constexpr float kMinSquare = 1e-20F;
  const float squared = Dot(v, v);
  return squared > kMinSquare ? v * (1 / SqrtF(squared)) : fallback;
}

struct KeyCorners {
  In<int32_t> corners;
  Out<uint64_t> keys;
  Out<int32_t> indices;

  SD_INLINE void operator()(int32_t i) const {
    keys.Set(i, static_cast<uint64_t>(corners[i]));
    indices.Set(i, i);
  }
};

// Makes the rings from the corners, which have been sorted by their vertex.
struct LinkRings {
  In<int32_t> corners, order;
  int32_t count;
  Out<int32_t> starts;
  Out<Wedge> wedges;

  SD_INLINE void operator()(int32_t i) const {
    const int32_t corner = order[i], first = corner - corner % 3, vertex = corners[corner];
    wedges.Set(i, {corners[first + (corner + 1) % 3], corners[first + (corner + 2) % 3]});
    if (i == 0 || corners[order[i - 1]] != vertex) starts.Set(vertex, i);
    if (i == count - 1) starts.Set(vertex + 1, count);
  }
};

// Computes area-weighted normals. A vertex whose triangles have no area keeps the normal it has.
struct ComputeNormals {
  Rings rings;
  VertexPositions positions;
  Out<Vec3f> normals;

  SD_INLINE void operator()(int32_t i) const {
    Vec3f sum = {};
    rings.ForEach(i, [&](int32_t /*edge*/, const Wedge& wedge) SD_LAMBDA {
      sum += Cross(positions.Edge(i, wedge.next), positions.Edge(i, wedge.previous));
    });
    normals.Set(i, UnitOr(sum, normals[i]));
  }
};

// Slides each vertex along the surface towards the centre of its neighbours, which removes the
// slivers that marching cubes makes.
struct RelaxVertices {
  // The fraction of the way that a vertex goes. At 1, neighbours would overshoot each other.
  static constexpr float kRate = 0.6F;

  Rings rings;
  VertexPositions positions;
  In<Vec3f> normals;
  Out<Vec3f> relaxed;

  SD_INLINE void operator()(int32_t i) const {
    const Vec3f normal = normals[i];
    Vec3f sum = {};
    float count = 0, min_cosine = 1;
    rings.ForEach(i, [&](int32_t /*edge*/, const Wedge& wedge) SD_LAMBDA {
      sum += positions.Edge(i, wedge.next);
      min_cosine = Min(min_cosine, Dot(normal, normals[wedge.next]));
      count += 1;
    });
    // Where the surface turns sharply within one edge, sliding along the tangent would leave it.
    const float rate = kRate * Max(min_cosine, 0.0F) / (count * positions.voxels_per_metre);
    relaxed.Set(i, positions.metres[i] + (sum - normal * Dot(sum, normal)) * rate);
  }
};

// The first and second moments of the normals near a vertex. The second is the structure tensor.
struct NormalMoments {
  Vec3f mean;
  Symmetric<float> square;

  SD_INLINE NormalMoments operator*(float s) const { return {mean * s, square * s}; }
  SD_INLINE NormalMoments operator+(const NormalMoments& b) const {
    return {mean + b.mean, square + b.square};
  }
};

struct StartMoments {
  In<Vec3f> normals;
  Out<NormalMoments> moments;

  SD_INLINE void operator()(int32_t i) const {
    moments.Set(i, {normals[i], Symmetric<float>::Outer(normals[i])});
  }
};

// Makes the diffusion tensor. It is the identity where the normals vary only by noise, and falls
// towards zero in each direction in which they turn, such as across an edge or round a stream.
struct MakeConductivity {
  // The variance of the normals in one direction at which the conductivity in it is halved.
  // Jittered particles give up to half of this, and a right-angled edge several times as much.
  static constexpr float kFeatureVariance = 0.085F;

  In<NormalMoments> moments;
  Out<Symmetric<float>> conductivity;

  SD_INLINE void operator()(int32_t i) const {
    const Symmetric<float> variance =
        moments[i].square + Symmetric<float>::Outer(moments[i].mean) * -1;
    // With a lower power than the fourth, enough would leak round a drop to deform it.
    const Symmetric<double> resistance =
        Squared(Squared(Cast<double>(variance * (1 / kFeatureVariance))));
    // The eigenvalues span four orders of magnitude, which is too many to invert in floats.
    conductivity.Set(i, Cast<float>((Symmetric<double>{{1, 1, 1}, {}} + resistance).Inverse()));
  }

 private:
  static SD_INLINE Symmetric<double> Squared(const Symmetric<double>& m) {
    const Vec3d x = m * Axis(0), y = m * Axis(1), z = m * Axis(2);
    return {{Dot(x, x), Dot(y, y), Dot(z, z)}, {Dot(y, z), Dot(z, x), Dot(x, y)}};
  }
};

// The duration of one explicit step of diffusion, in voxels². It is about the longest that is
// stable for the average vertex of marching cubes.
inline constexpr float kDiffusionStep = 0.14F;

// Computes, for each edge, the fraction of the difference between its ends that one step of
// diffusion moves. These are linear finite elements with lumped masses, which for a conductivity of
// one give the cotangent Laplacian (Pinkall and Polthier 1993).
struct WeighEdges {
  // A triangle counts as having at least this doubled area, so that its weights are bounded.
  static constexpr float kMinDoubleArea = 0.02F;

  Rings rings;
  VertexPositions positions;
  // If this is null, the conductivity is one.
  In<Symmetric<float>> conductivity;
  Out<float> rates;

  SD_INLINE void operator()(int32_t i) const {
    rings.ForEach(i, [&](int32_t edge, const Wedge& /*wedge*/) SD_LAMBDA { rates.Set(edge, 0); });
    float area = 0;
    rings.ForEach(i, [&](int32_t edge, const Wedge& wedge) SD_LAMBDA {
      const Vec3f a = positions.Edge(i, wedge.next), b = positions.Edge(i, wedge.previous);
      const Vec3f cross = Cross(a, b);
      const float double_area = Max(SqrtF(Dot(cross, cross)), kMinDoubleArea);
      // The gradients of the three corners' hat functions, times the doubled area.
      const Vec3f normal = cross * (1 / double_area);
      const Vec3f of_next = Cross(b, normal), of_previous = Cross(normal, a);
      Vec3f flux = (of_next + of_previous) * (0.5F / double_area);
      if (conductivity.data != nullptr) {
        flux = (conductivity[i] + conductivity[wedge.next] + conductivity[wedge.previous]) * flux *
               (1.0F / 3);
      }
      area += double_area * (1.0F / 6);
      int32_t previous_edge = rings.starts[i];
      while (rings.wedges[previous_edge].next != wedge.previous) ++previous_edge;
      rates.Set(edge, rates[edge] + Dot(flux, of_next));
      rates.Set(previous_edge, rates[previous_edge] + Dot(flux, of_previous));
    });
    // By Gershgorin's theorem, the step is stable if no vertex's mass is less than this bound.
    float bound = 0;
    rings.ForEach(i, [&](int32_t edge, const Wedge& /*wedge*/)
                         SD_LAMBDA { bound += Max(rates[edge], 0.0F) * kDiffusionStep; });
    const float scale = kDiffusionStep / Max(area, bound);
    rings.ForEach(i, [&](int32_t edge, const Wedge& /*wedge*/)
                         SD_LAMBDA { rates.Set(edge, rates[edge] * scale); });
  }
};

// One step of fast semi-iterative diffusion (Hafner, Ochs, Weickert, Reißel and Grewenig 2016): an
// explicit step, extrapolated from the values before it. A cycle of n steps acts as a box filter,
// and covers the time of n (n + 1) / 3 explicit steps.
template <class T>
struct Diffuse {
  Rings rings;
  In<float> rates;
  // What each explicit step adds to a vertex. It may be null.
  In<T> sources;
  // The step's index in its cycle.
  int32_t step;
  In<T> values;
  // This holds the values before `values`, except at a cycle's first step, and gets the next.
  Out<T> others;

  SD_INLINE void operator()(int32_t i) const {
    T sum = {};
    if (sources.data != nullptr) sum = sources[i];
    float kept = 1;
    rings.ForEach(i, [&](int32_t edge, const Wedge& wedge) SD_LAMBDA {
      sum = sum + values[wedge.next] * rates[edge];
      kept -= rates[edge];
    });
    const float gain = static_cast<float>(4 * step + 2) / static_cast<float>(2 * step + 3);
    const T& before = step == 0 ? values[i] : others[i];
    others.Set(i, (sum + values[i] * kept) * gain + before * (1 - gain));
  }
};

// Finds how fast each vertex must rise for its edges to lie square to the smoothed normals. A chord
// of a sphere or a cylinder is square to the mean of its ends' normals, so those do not shrink.
struct MeasureMisfit {
  Rings rings;
  VertexPositions positions;
  In<float> rates;
  In<Vec3f> normals;
  Out<float> misfits, heights;

  SD_INLINE void operator()(int32_t i) const {
    const Vec3f normal = UnitOr(normals[i], {});
    float sum = 0;
    rings.ForEach(i, [&](int32_t edge, const Wedge& wedge) SD_LAMBDA {
      const Vec3f between = (normal + UnitOr(normals[wedge.next], {})) * 0.5F;
      sum += rates[edge] * Dot(between, positions.Edge(i, wedge.next));
    });
    misfits.Set(i, sum);
    heights.Set(i, 0);
  }
};

struct RaiseVertices {
  // Round a thin thread, opposite normals diffuse into each other and cancel. A vertex moves less
  // as its normal's length falls through this range, since what is left has no reliable direction.
  static constexpr float kMinLength = 0.2F, kFullLength = 0.5F;

  In<Vec3f> normals;
  In<float> heights;
  float max_height, voxel_metres;
  Out<Vec3f> positions;

  SD_INLINE void operator()(int32_t i) const {
    const float trust =
        (SqrtF(Dot(normals[i], normals[i])) - kMinLength) / (kFullLength - kMinLength);
    const float height = Clamp(heights[i], -max_height, max_height) * Clamp(trust, 0.0F, 1.0F);
    positions.Set(i, positions[i] + UnitOr(normals[i], {}) * (height * voxel_metres));
  }
};

}  // namespace spindrift::surfacing
