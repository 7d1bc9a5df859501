// Shape matching (Müller, Heidelberger, Teschner and Gross 2005): each cluster finds the rigid
// motion that fits its particles best, and draws them towards it.
//
// A substep turns a bias of one position unit into an acceleration near a hundredth of gravity, so
// the fit is in double precision. Sums go in runs, and so in one order on any device.
#pragma once

#include "gpu/deformable/vertex_view.h"

namespace spindrift {

struct MatchView {
  struct Cluster {
    int32_t first_run, end_run;
    // Offsets are taken from this vertex.
    int32_t origin;
    // In 1/s², or zero for a rigid one.
    double stiffness;
    // Of the weights, and their centre at rest, in position units.
    double total;
    Vec3d centre;
    // Of the rest shape's second moment about that centre, with each particle's own extent.
    Affine inverse_moment;
    // That moment, of the particles as points.
    Affine rest_moment;
  };
  // Some of one cluster's members.
  struct Run {
    int32_t first, end;
    int32_t cluster;
  };
  struct Member {
    int32_t vertex;
    float weight;
    // In position units.
    Vec3f rest;
  };
  // A body's vertex, and its clusters among `memberships`.
  struct Follower {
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
    // From a rest position to an offset from the origin's prediction.
    Affine goal;
    int32_t origin;
    // The share of the way there that a particle goes.
    double pull;
  };

  VertexView home;
  In<Cluster> clusters;
  In<Run> runs;
  In<Member> members;
  Out<Sum> sums;
  Out<Fit> fits;
};

struct SumClusters {
  MatchView view;

  SD_INLINE void operator()(int32_t number) const {
    const MatchView::Run& run = view.runs[number];
    const int32_t origin = view.clusters[run.cluster].origin;
    Affine sum = {{}, {}, {}, {}};
    double squares = 0;
    for (int32_t i = run.first; i < run.end; ++i) {
      const MatchView::Member& member = view.members[i];
      const Vec3d offset = view.home.predicted.Between(origin, member.vertex);
      const Vec3d weighted = offset * member.weight;
      squares += Dot(weighted, offset);
      sum = {sum.x + weighted * member.rest.x, sum.y + weighted * member.rest.y,
             sum.z + weighted * member.rest.z, sum.offset + weighted};
    }
    view.sums.Set(number, {sum, squares});
  }
};

struct FitClusters {
  MatchView view;
  double substep;
  Out<ClusterState> states;

  SD_INLINE void operator()(int32_t number) const {
    const MatchView::Cluster& cluster = view.clusters[number];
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
    const Affine plastic = PlasticOf(state);
    const Quaternion<double> rotation =
        PolarTurn(moment.After(plastic), state.rotation, cluster.stiffness == 0);
    state.rotation = {static_cast<float>(rotation.x), static_cast<float>(rotation.y),
                      static_cast<float>(rotation.z), static_cast<float>(rotation.w)};
    Affine goal = AxesOf(rotation).After(plastic);

    const Material& material = view.home.MaterialOf(cluster.origin);
    if (material.yield > 0) Yield(cluster, material, moment, goal, AxesOf(rotation), state);
    states.Set(number, state);
    goal.offset = sum.offset / cluster.total - goal.Linear(cluster.centre);
    const double stablest = 3 * kMaxLoad / (3 + 2 * material.lead / substep);
    const double pull = Min(cluster.stiffness * substep * substep, stablest);
    // The slope of the hardened force is up to five times its mean, and must be stable too.
    const double spread = squares - Dot(sum.offset, sum.offset) / cluster.total;
    const double hardened = Min(pull * Hardening(cluster, moment, spread, goal), stablest / 5);
    view.fits.Set(number, {goal, cluster.origin, cluster.stiffness == 0 ? 1 : Max(pull, hardened)});
  }

 private:
  static SD_INLINE double Inner(const Affine& a, const Affine& b) {
    return Dot(a.x, b.x) + Dot(a.y, b.y) + Dot(a.z, b.z);
  }

  // A linear spring lets a hard blow turn a cluster inside out. So the stiffness doubles at a
  // strain of kHardeningStrain, and grows with the strain's fourth power.
  static SD_INLINE double Hardening(const MatchView::Cluster& cluster, const Affine& moment,
                                    double squares, const Affine& goal) {
    constexpr double kHardeningStrain = 0.4;
    const Affine& rest = cluster.rest_moment;
    const double misfit = squares - 2 * Inner(goal, moment) + Inner(goal, goal.After(rest));
    const double size = (rest.x.x + rest.y.y + rest.z.z) / 3 * kHardeningStrain * kHardeningStrain;
    return size > 0 ? 1 + misfit * misfit / (size * size) : 1;
  }

  static SD_INLINE Affine PlasticOf(const ClusterState& state) {
    const Vec3d d = Cast<double>(state.stretch);
    const Vec3d s = Cast<double>(state.shear);
    return {{1 + d.x, s.z, s.y}, {s.z, 1 + d.y, s.x}, {s.y, s.x, 1 + d.z}};
  }

  // The rotation of the matrix's polar decomposition, by Newton's method from the last one
  // (Kugelstadt, Koschier and Bender 2018). A cluster that is a line or a point keeps that about
  // the axes that the matrix leaves open.
  static SD_INLINE Quaternion<double> PolarTurn(const Affine& matrix, const Quaternion<float>& last,
                                                bool is_exact) {
    Quaternion<double> rotation = {last.x, last.y, last.z, last.w};
    const double size = Sqrt(Inner(matrix, matrix)) + 1e-300;
    for (int iteration = 0; iteration < 12; ++iteration) {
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
      if (!(squared > (is_exact ? 1e-10 : 1e-5))) break;
    }
    const double length = Sqrt(rotation.x * rotation.x + rotation.y * rotation.y +
                               rotation.z * rotation.z + rotation.w * rotation.w);
    return {rotation.x / length, rotation.y / length, rotation.z / length, rotation.w / length};
  }

  // Strain beyond the yield becomes permanent at the rate of creep, all but its change of volume.
  SD_INLINE void Yield(const MatchView::Cluster& cluster, const Material& material,
                       const Affine& moment, const Affine& goal, const Affine& axes,
                       ClusterState& state) const {
    const double extent = cluster.total * (kCellUnits / 2) * (kCellUnits / 2) / 12;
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
    const double share = (1 - material.yield / size) * Min(material.creep * substep, 0.5);
    const Vec3d stretched = Cast<double>(state.stretch) + stretch * share;
    const Vec3d sheared = Cast<double>(state.shear) + shear * share;
    // Any more could flatten the cluster.
    const double kept =
        Min(1.0, 0.7 / Sqrt(Dot(stretched, stretched) + 2 * Dot(sheared, sheared) + 1e-30));
    state.stretch = Cast<float>(stretched * kept);
    state.shear = Cast<float>(sheared * kept);
  }
};

struct PullToGoals {
  MatchView view;
  In<MatchView::Follower> followers;
  In<int32_t> memberships;

  SD_INLINE void operator()(int32_t i) const {
    const MatchView::Follower& follower = followers[i];
    Vec3d sum = {};
    for (int32_t n = follower.first; n < follower.end; ++n) {
      const MatchView::Fit& fit = view.fits[memberships[n]];
      sum += (fit.goal(Cast<double>(follower.rest)) -
              view.home.predicted.Between(fit.origin, follower.vertex)) *
             fit.pull;
    }
    const int32_t count = follower.end - follower.first;
    view.home.correction.Set(follower.vertex, Cast<float>(count > 1 ? sum * (1.0 / count) : sum));
  }
};

}  // namespace spindrift
