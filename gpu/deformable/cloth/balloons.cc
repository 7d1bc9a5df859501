#include "gpu/deformable/cloth/balloons.h"

namespace spindrift {

Balloons::Balloons(Device& device, const Model& model, const Layout& layout)
    : device_(device),
      vertex_count_(layout.size()),
      balloons_(device),
      runs_(device),
      run_volumes_(device),
      pressures_(device),
      areas_(device) {
  constexpr int32_t kRunLength = 8;
  std::vector<BalloonView::Balloon> balloons;
  std::vector<BalloonView::Run> runs;
  for (const Layout::Placed& placed : layout.placed) {
    if (model.objects[placed.instance.object].material.pressure == 0) continue;
    const Structure& structure = *placed.instance.structure;
    std::vector<double> volumes(structure.parts);
    std::vector<bool> leaks(structure.parts);
    for (const Structure::Face& face : structure.faces) {
      const int32_t part = structure.vertices[face.corners[0]].part;
      leaks[part] = leaks[part] || !placed.instance.Has(face);
      const auto at = [&](int32_t i) {
        return (structure.rest[i] - structure.rest[0]) / model.scale.unit();
      };
      ForEachTriangle(face.corners, [&](int32_t a, int32_t b, int32_t c) {
        volumes[part] += Dot(at(a), Cross(at(b), at(c))) / 6;
      });
    }
    for (int32_t first = 0, end = 0; first < structure.size(); first = end) {
      const int32_t part = structure.vertices[first].part;
      while (end < structure.size() && structure.vertices[end].part == part) ++end;
      if (leaks[part]) continue;
      const auto first_run = static_cast<int32_t>(runs.size());
      for (int32_t i = first; i < end; i += kRunLength)
        runs.push_back(
            {placed.first_slot + i, placed.first_slot + Min(i + kRunLength, end), balloon_count_});
      run_count_ = static_cast<int32_t>(runs.size());
      balloons.push_back({first_run, run_count_, placed.first_slot + first, volumes[part]});
      ++balloon_count_;
    }
  }
  if (runs.empty()) return;
  balloons_.Assign(balloons);
  runs_.Assign(runs);
  run_volumes_.Reserve(run_count_);
  pressures_.Reserve(balloon_count_);
  areas_.Reserve(size_t{3} * vertex_count_);
}

void Balloons::Project(const VertexView& structures, const TriangleFans& fans, double substep) {
  if (run_count_ == 0) return;
  const BalloonView view{structures, fans, balloons_, runs_, run_volumes_, pressures_};
  const auto areas = ThreeColumns<VectorOut>(areas_.data(), vertex_count_);
  device_.Launch("cloth.volume", {0, run_count_}, SumVolumes{view, areas});
  device_.Launch("cloth.pressure", {0, balloon_count_}, FindPressures{view});
  device_.Launch("cloth.inflate", {0, run_count_}, Inflate{view, areas, substep});
}

}  // namespace spindrift
