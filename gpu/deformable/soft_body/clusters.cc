#include "gpu/deformable/soft_body/clusters.h"

namespace spindrift {
namespace {

struct ClusterTables {
  std::vector<ShapeMatchView::Cluster> clusters;
  std::vector<ShapeMatchView::Run> runs;
  std::vector<ShapeMatchView::Member> members;
  std::vector<ShapeMatchView::FreeVertex> free_vertices;
  std::vector<int32_t> memberships;
};

// Computes a cluster's rest moments, splits it into runs, and appends it to `tables`. Its members
// are those in `tables` from `first` to the end.
void FinishCluster(ShapeMatchView::Cluster cluster, int32_t first, ClusterTables& tables) {
  constexpr int32_t kRunLength = 32;
  const auto end = static_cast<int32_t>(tables.members.size());
  const std::span<const ShapeMatchView::Member> members = std::span(tables.members).subspan(first);
  for (const ShapeMatchView::Member& member : members) {
    cluster.total_weight += member.weight;
    cluster.centre += Cast<double>(member.rest) * member.weight;
  }
  cluster.centre = cluster.centre / Max(cluster.total_weight, 1e-30);
  const double extent = Max(cluster.total_weight, 1.0) * (kCellUnits / 2) * (kCellUnits / 2) / 12;
  Affine moment = {{}, {}, {}};
  for (const ShapeMatchView::Member& member : members) {
    const Vec3d r = Cast<double>(member.rest) - cluster.centre;
    moment = {moment.x + r * (r.x * member.weight), moment.y + r * (r.y * member.weight),
              moment.z + r * (r.z * member.weight)};
  }
  cluster.rest_moment = moment;
  cluster.inverse_moment =
      Affine{moment.x + Axis(0) * extent, moment.y + Axis(1) * extent, moment.z + Axis(2) * extent}
          .Inverse();
  cluster.first_run = static_cast<int32_t>(tables.runs.size());
  for (int32_t i = first; i < end; i += kRunLength)
    tables.runs.push_back(
        {i, Min(i + kRunLength, end), static_cast<int32_t>(tables.clusters.size())});
  cluster.end_run = static_cast<int32_t>(tables.runs.size());
  tables.clusters.push_back(cluster);
}

void AddInstance(const Model& model, const Layout& layout, const Layout::Placed& placed,
                 ClusterTables& tables) {
  const Structure& structure = *placed.instance.structure;
  std::vector<Vec3f> rest(structure.size());
  for (int32_t i = 0, origin = 0; i < structure.size(); ++i) {
    if (structure.vertices[i].part != structure.vertices[origin].part) origin = i;
    rest[i] = Cast<float>((structure.rest[i] - structure.rest[origin]) / model.scale.unit());
  }
  // The index in `memberships` at which each vertex's list of clusters starts.
  std::vector<int32_t> starts(structure.size() + 1);
  for (const Structure::Cluster& cluster : structure.clusters) {
    for (const int32_t member : cluster.members) ++starts[member + 1];
  }
  starts[0] = static_cast<int32_t>(tables.memberships.size());
  for (int32_t i = 0; i < structure.size(); ++i) {
    starts[i + 1] += starts[i];
    if (placed.instance.is_alive[i] &&
        layout.vertices[placed.first_slot + i].anchor == Vertex::kNoAnchor)
      tables.free_vertices.push_back({placed.first_slot + i, starts[i], starts[i + 1], rest[i]});
  }
  tables.memberships.resize(starts.back());
  std::vector<int32_t> next = starts;
  for (const Structure::Cluster& cluster : structure.clusters) {
    const auto first = static_cast<int32_t>(tables.members.size());
    for (const int32_t i : cluster.members) {
      if (!placed.instance.is_alive[i]) continue;
      tables.memberships[next[i]++] = static_cast<int32_t>(tables.clusters.size());
      // A pinned particle of a rigid cluster outweighs all the others, so the fit follows it. Any
      // other particle divides its weight among its clusters.
      const bool is_pinned = layout.vertices[placed.first_slot + i].anchor != Vertex::kNoAnchor;
      const float weight = is_pinned && cluster.stiffness == 0
                               ? kPinnedFitWeight * static_cast<float>(cluster.members.size())
                               : 1 / static_cast<float>(starts[i + 1] - starts[i]);
      tables.members.push_back({placed.first_slot + i, weight, rest[i]});
    }
    FinishCluster(
        {.origin = placed.first_slot + cluster.members[0], .stiffness = cluster.stiffness}, first,
        tables);
  }
}

}  // namespace

Clusters::Clusters(Device& device, const Model& model, const Layout& layout)
    : device_(device),
      clusters_(device),
      runs_(device),
      members_(device),
      free_vertices_(device),
      memberships_(device),
      sums_(device),
      fits_(device) {
  ClusterTables tables;
  for (const Layout::Placed& placed : layout.placed) {
    if (!placed.instance.clusters.empty()) AddInstance(model, layout, placed, tables);
  }
  cluster_count_ = static_cast<int32_t>(tables.clusters.size());
  run_count_ = static_cast<int32_t>(tables.runs.size());
  free_vertex_count_ = static_cast<int32_t>(tables.free_vertices.size());
  clusters_.Assign(tables.clusters);
  runs_.Assign(tables.runs);
  members_.Assign(tables.members);
  free_vertices_.Assign(tables.free_vertices);
  memberships_.Assign(tables.memberships);
  sums_.Reserve(run_count_);
  fits_.Reserve(cluster_count_);
}

void Clusters::Project(const VertexView& structures, Out<ClusterState> states, double substep) {
  const ShapeMatchView view{structures, clusters_, runs_, members_, sums_, fits_};
  device_.Launch("bodies.sum", {0, run_count_}, SumClusters{view});
  device_.Launch("bodies.fit", {0, cluster_count_}, FitClusters{view, substep, states});
  device_.Launch("bodies.pull", {0, free_vertex_count_},
                 MoveToGoals{view, free_vertices_, memberships_});
}

}  // namespace spindrift
