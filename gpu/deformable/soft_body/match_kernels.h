// Shape matching (Müller, Heidelberger, Teschner and Gross 2005). Each cluster finds the rigid
// transform of its rest shape that fits its particles best, and moves them towards those goal
// positions.
//
// Over one substep, a bias of one position unit amounts to an acceleration of about a hundredth of
// gravity, so the fit is in double precision. Sums are taken over fixed runs of members, so that
// their order is the same on every device.
#pragma once

#include "gpu/deformable/vertex_view.h"

namespace spindrift {

struct ShapeMatchView {
  struct Cluster {
    int32_t first_run, end_run;
    // Positions are taken relative to this vertex.
    int32_t origin;
    // The square of the angular frequency, in 1/s², or zero for a rigid cluster.
    double stiffness;
    // The sum of the members' weights, and their weighted centre at rest, in position units.
    double total_weight;
    Vec3d centre;
    // The inverse of the rest shape's second moment about that centre, with each particle as a
    // cube.
    Affine inverse_moment;
    // The second moment itself, with each particle as a point.
    Affine rest_moment;
  };
  // Consecutive members of one cluster, which one item of SumClusters adds up.
  struct Run {
    int32_t first, end;
    int32_t cluster;
  };
  struct Member {
    int32_t vertex;
    float weight;
    // The rest position, in position units.
    Vec3f rest;
  };
  // A vertex that is free to move, and the range of `memberships` that lists its clusters.
  struct FreeVertex {
    int32_t vertex;
    int32_t first, end;
    Vec3f rest;
  };
  struct Sum {
    // Σ weight · offset ⊗ rest in the linear part, and Σ weight · offset.
    Affine moment = {{}, {}, {}, {}};
    // Σ weight · offset²
    double squares = 0;
  };
  struct Fit {
    // Maps a rest position to its goal, relative to the predicted position of `origin`.
    Affine goal;
    int32_t origin;
    // The fraction of the way to its goal that a particle moves: the paper's α.
    double alpha;
  };

  VertexView structures;
  In<Cluster> clusters;
  In<Run> runs;
  In<Member> members;
  Out<Sum> sums;
  Out<Fit> fits;
};

struct SumClusters {
  ShapeMatchView view;

  SD_INLINE void operator()(int32_t number) const {
    const ShapeMatchView::Run& run = view.runs[number];
    const int32_t origin = view.clusters[run.cluster].origin;
    Affine sum = {{}, {}, {}, {}};
    double squares = 0;
    for (int32_t i = run.first; i < run.end; ++i) {
      const ShapeMatchView::Member& member = view.members[i];
      const Vec3d offset = view.structures.predicted.Between(origin, member.vertex);
      const Vec3d weighted = offset * member.weight;
      squares += Dot(weighted, offset);
      sum = {sum.x + weighted * member.rest.x, sum.y + weighted * member.rest.y,
             sum.z + weighted * member.rest.z, sum.offset + weighted};
    }
    view.sums.Set(number, {sum, squares});
  }
};

// Finds each cluster's best rotation and translation, and updates its plastic strain.
struct FitClusters {
  ShapeMatchView view;
  double substep;
  Out<ClusterState> states;

  SD_INLINE void operator()(int32_t number) const {
    const ShapeMatchView::Cluster& cluster = view.clusters[number];
    if (cluster.first_run == cluster.end_run) return;
    Affine sum = {{}, {}, {}, {}};
    double squares = 0;
    for (int32_t run = cluster.first_run; run < cluster.end_run; ++run) {
      const Affine& part = view.sums[run].moment;
      squares += view.sums[run].squares;
      sum = {sum.x + part.x, sum.y + part.y, sum.z + part.z, sum.offset + part.offset};
    }
    const Affine moment = {sum.x - sum.offset * cluster.centre.x,
                           sum.y - sum.offset * cluster.centre.y,
                           sum.z - sum.offset * cluster.centre.z};
    ClusterState state = states[number];
    const Affine plastic = PlasticDeformationOf(state);
    const Quaternion<double> rotation =
        PolarRotation(moment.After(plastic), state.rotation, cluster.stiffness == 0);
    state.rotation = {static_cast<float>(rotation.x), static_cast<float>(rotation.y),
                      static_cast<float>(rotation.z), static_cast<float>(rotation.w)};
    Affine goal = AxesOf(rotation).After(plastic);

    const Material& material = view.structures.MaterialOf(cluster.origin);
    if (material.yield > 0)
      ApplyPlasticity(cluster, material, moment, goal, AxesOf(rotation), state);
    states.Set(number, state);
    goal.offset = sum.offset / cluster.total_weight - goal.Linear(cluster.centre);
    const double max_alpha = 3 * kMaxOmegaSquaredStep / (3 + 2 * material.damping_time / substep);
    const double alpha = Min(cluster.stiffness * substep * substep, max_alpha);
    // The hardened force's tangent stiffness is up to five times its secant stiffness, and must be
    // stable too.
    const double spread = squares - Dot(sum.offset, sum.offset) / cluster.total_weight;
    const double hardened = Min(alpha * Hardening(cluster, moment, spread, goal), max_alpha / 5);
    view.fits.Set(number,
                  {goal, cluster.origin, cluster.stiffness == 0 ? 1 : Max(alpha, hardened)});
  }

 private:
  static SD_INLINE double Inner(const Affine& a, const Affine& b) {
    return Dot(a.x, b.x) + Dot(a.y, b.y) + Dot(a.z, b.z);
  }

  // The factor by which strain hardening multiplies the stiffness; see kHardeningStrain.
  static SD_INLINE double Hardening(const ShapeMatchView::Cluster& cluster, const Affine& moment,
                                    double squares, const Affine& goal) {
    const Affine& rest = cluster.rest_moment;
    const double residual = squares - 2 * Inner(goal, moment) + Inner(goal, goal.After(rest));
    const double size = (rest.x.x + rest.y.y + rest.z.z) / 3 * kHardeningStrain * kHardeningStrain;
    return size > 0 ? 1 + residual * residual / (size * size) : 1;
  }

  static SD_INLINE Affine PlasticDeformationOf(const ClusterState& state) {
    const Vec3d d = Cast<double>(state.stretch);
    const Vec3d s = Cast<double>(state.shear);
    return {{1 + d.x, s.z, s.y}, {s.z, 1 + d.y, s.x}, {s.y, s.x, 1 + d.z}};
  }

  // Returns the rotation of the matrix's polar decomposition, by Newton's method warm-started from
  // `last` (Kugelstadt, Koschier and Bender 2018). For a cluster that is a line or a point, the
  // matrix leaves some axes undetermined, and the rotation about those stays as it was.
  static SD_INLINE Quaternion<double> PolarRotation(const Affine& matrix,
                                                    const Quaternion<float>& last, bool is_rigid) {
    Quaternion<double> rotation = {last.x, last.y, last.z, last.w};
    const double size = Sqrt(Inner(matrix, matrix)) + 1e-300;
    for (int iteration = 0; iteration < kMaxPolarIterations; ++iteration) {
      const Affine axes = AxesOf(rotation);
      const Vec3d x = axes.Transposed(matrix.x) / size;
      const Vec3d y = axes.Transposed(matrix.y) / size;
      const Vec3d z = axes.Transposed(matrix.z) / size;
      const Vec3d torque = {y.z - z.y, z.x - x.z, x.y - y.x};
      const double trace = x.x + y.y + z.z + 1e-9;
      const Vec3d off = Vec3d{y.z + z.y, z.x + x.z, x.y + y.x} / -2;
      const Affine hessian = {
          {trace - x.x, off.z, off.y}, {off.z, trace - y.y, off.x}, {off.y, off.x, trace - z.z}};
      const bool is_convex = trace > 0 && Dot(hessian.x, Cross(hessian.y, hessian.z)) > 0;
      Vec3d angle = is_convex ? hessian.Inverse().Linear(torque) : torque / 2;
      const double squared = Dot(angle, angle);
      if (squared > 1) angle = angle / Sqrt(squared);
      rotation = rotation.After({angle.x / 2, angle.y / 2, angle.z / 2, 1});
      if (!(squared > (is_rigid ? kRigidPolarTolerance : kSoftPolarTolerance))) break;
    }
    const double length = Sqrt(rotation.x * rotation.x + rotation.y * rotation.y +
                               rotation.z * rotation.z + rotation.w * rotation.w);
    return {rotation.x / length, rotation.y / length, rotation.z / length, rotation.w / length};
  }

  // Plastic flow: deviatoric strain beyond the material's `yield` becomes permanent at the rate of
  // its `creep`. A change of volume stays elastic.
  SD_INLINE void ApplyPlasticity(const ShapeMatchView::Cluster& cluster, const Material& material,
                                 const Affine& moment, const Affine& goal, const Affine& axes,
                                 ClusterState& state) const {
    const double extent = cluster.total_weight * (kCellUnits / 2) * (kCellUnits / 2) / 12;
    const Affine fitted =
        Affine{moment.x + goal.x * extent, moment.y + goal.y * extent, moment.z + goal.z * extent}
            .After(cluster.inverse_moment);
    const Vec3d x = axes.Transposed(fitted.x - goal.x);
    const Vec3d y = axes.Transposed(fitted.y - goal.y);
    const Vec3d z = axes.Transposed(fitted.z - goal.z);
    const double mean = (x.x + y.y + z.z) / 3;
    const Vec3d stretch = {x.x - mean, y.y - mean, z.z - mean};
    const Vec3d shear = Vec3d{y.z + z.y, z.x + x.z, x.y + y.x} / 2;
    const double size = Sqrt(Dot(stretch, stretch) + 2 * Dot(shear, shear));
    if (size <= material.yield) return;
    const double flow_fraction =
        (1 - material.yield / size) * Min(material.creep * substep, kMaxCreepFraction);
    const Vec3d stretched = Cast<double>(state.stretch) + stretch * flow_fraction;
    const Vec3d sheared = Cast<double>(state.shear) + shear * flow_fraction;
    const double limit_scale =
        Min(1.0, kMaxPlasticStrain /
                     Sqrt(Dot(stretched, stretched) + 2 * Dot(sheared, sheared) + 1e-30));
    state.stretch = Cast<float>(stretched * limit_scale);
    state.shear = Cast<float>(sheared * limit_scale);
  }
};

// Moves each vertex towards the mean of its clusters' goal positions.
struct MoveToGoals {
  ShapeMatchView view;
  In<ShapeMatchView::FreeVertex> free_vertices;
  In<int32_t> memberships;

  SD_INLINE void operator()(int32_t i) const {
    const ShapeMatchView::FreeVertex& free_vertex = free_vertices[i];
    Vec3d sum = {};
    for (int32_t n = free_vertex.first; n < free_vertex.end; ++n) {
      const ShapeMatchView::Fit& fit = view.fits[memberships[n]];
      sum += (fit.goal(Cast<double>(free_vertex.rest)) -
              view.structures.predicted.Between(fit.origin, free_vertex.vertex)) *
             fit.alpha;
    }
    const int32_t count = free_vertex.end - free_vertex.first;
    view.structures.correction.Set(free_vertex.vertex,
                                   Cast<float>(count > 1 ? sum * (1.0 / count) : sum));
  }
};

}  // namespace spindrift
