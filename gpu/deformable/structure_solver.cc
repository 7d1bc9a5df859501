#include "gpu/deformable/structure_solver.h"

namespace spindrift {

StructureSolver::StructureSolver(const Model& model, StructureInstances& instances,
                                 std::span<Device* const> devices, Transport& transport,
                                 double longest_substep)
    : model_(model),
      instances_(instances),
      device_(*devices[0]),
      longest_substep_(longest_substep),
      saved_states_(device_),
      materials_(devices, transport),
      vertices_(devices, transport),
      first_ids_(devices, transport),
      rigid_contacts_(devices, transport),
      first_slots_(devices, transport),
      fan_starts_(devices, transport),
      opposite_edges_(devices, transport),
      states_(devices, transport),
      anchors_(devices, transport),
      sheets_(devices, transport),
      starts_(devices, transport),
      predicted_(devices, transport),
      velocities_(devices, transport),
      corrections_(devices, transport) {
  std::vector<Material> materials;
  materials.reserve(model.objects.size());
  int64_t part_count = 0;
  for (const Object& object : model.objects) {
    materials.push_back(object.material);
    if (!object.is_sorted()) continue;
    const Structure* structure = object.structure.get();
    part_count += structure == nullptr || structure->is_emitted ? 2 : structure->parts;
  }
  has_several_parts_ = part_count > 1;
  materials_.Assign(materials);
}

absl::Status StructureSolver::Update(double time) {
  if (!instances_.TakeChange() && constraints_ && time < constraints_->layout.expiry)
    return absl::OkStatus();
  RETURN_IF_ERROR(Save());
  constraints_.reset();
  instances_.RemoveDead();
  constraints_ = std::make_unique<Constraints>(device_, model_, instances_, time, longest_substep_);
  UploadLayout(constraints_->layout, !constraints_->quads.empty());
  return absl::OkStatus();
}

void StructureSolver::UploadLayout(const Layout& layout, bool has_quads) {
  std::vector<int64_t> first_ids;
  std::vector<int32_t> first_slots;
  std::vector<ClusterState> states;
  host_states_.clear();
  for (const Layout::Placed& placed : layout.placed) {
    first_ids.push_back(placed.first_id);
    first_slots.push_back(placed.first_slot);
    for (ClusterState& state : placed.instance.clusters)
      states.push_back(*host_states_.emplace_back(&state));
  }
  instance_count_ = static_cast<int32_t>(first_ids.size());
  first_ids_.Assign(first_ids);
  first_slots_.Assign(first_slots);
  states_.Assign(states);
  rigid_contacts_.Assign(std::vector<int64_t>(states.size()));
  vertices_.Assign(layout.vertices);
  fan_starts_.Assign(layout.fan_starts);
  opposite_edges_.Assign(layout.opposite_edges);
  const size_t count = layout.vertices.size();
  sheets_.Assign(std::vector<Vec3f>(has_sheets() ? count : 0));
  starts_.Assign(std::vector<VertexStart>(count));
  predicted_.Assign(std::vector<uint32_t>(3 * count));
  velocities_.Assign(std::vector<float>(has_quads ? 2 * count : 0));
  corrections_.Assign(std::vector<float>(3 * count));
}

absl::Status StructureSolver::Save() {
  if (!constraints_) return absl::OkStatus();
  if (!host_states_.empty()) {
    ASSIGN_OR_RETURN(const auto states,
                     saved_states_.Read(states_.on(0).data, host_states_.size()));
    for (size_t i = 0; i < states.size(); ++i) *host_states_[i] = states[i];
  }
  return constraints_->quads.Save();
}

VertexView StructureSolver::ViewOn(int device) {
  VertexView view{.materials = materials_.on(device), .scale = model_.scale};
  if (empty()) return view;
  const int64_t count = constraints_->layout.size();
  view.vertices = vertices_.on(device);
  view.starts = starts_.on(device);
  view.predicted = ThreeColumns<WordsView>(predicted_.on(device).data, count);
  if (!constraints_->quads.empty())
    view.velocity = {velocities_.on(device), {velocities_.on(device).data + count}};
  view.correction = ThreeColumns<VectorOut>(corrections_.on(device).data, count);
  return view;
}

absl::StatusOr<bool> StructureSolver::Tear(double time) {
  ASSIGN_OR_RETURN(const auto tears, constraints_->links.Tears(ViewOn(0)));
  for (const auto& [vertex, partner] : tears)
    instances_.Tear(constraints_->layout.IdOf(vertex), constraints_->layout.IdOf(partner));
  RETURN_IF_ERROR(Update(time));
  return !tears.empty();
}

absl::Status StructureSolver::BeginStep(const ContactSettings& settings, double end) {
  std::vector<Position> anchors;
  anchors.reserve(constraints_->layout.anchored.size());
  for (const Layout::Anchored& anchored : constraints_->layout.anchored)
    anchors.push_back(model_.scale.ToUnits(
        anchored.structure.AnchorPosition(anchored.anchor, -model_.preroll_seconds, end)));
  anchors_.Assign(anchors);
  RETURN_IF_ERROR(states_.Broadcast());
  if (has_sheets()) {
    device_.Launch("cloth.normals", {0, constraints_->layout.size()},
                   FindSheets{ViewOn(0), FansOn(0), sheets_.on(0)});
    RETURN_IF_ERROR(sheets_.Broadcast());
  }
  RETURN_IF_ERROR(constraints_->quads.FindPairs(ViewOn(0), settings));
  if (!has_links()) return absl::OkStatus();
  constraints_->links.ComputeAirAndDamping(ViewOn(0), FansOn(0), settings.seconds);
  return corrections_.Broadcast();
}

void StructureSolver::BeginSubstep() {
  predicted_.BeginMerge();
  velocities_.BeginMerge();
}

absl::Status StructureSolver::Project(double substep, int number, int remaining) {
  RETURN_IF_ERROR(predicted_.Merge());
  RETURN_IF_ERROR(velocities_.Merge());
  const VertexView view = ViewOn(0);
  constraints_->links.Project(view, substep, number, remaining);
  constraints_->balloons.Project(view, FansOn(0), substep);
  constraints_->clusters.Project(view, states_.on(0), substep);
  constraints_->quads.Project();
  return corrections_.Broadcast();
}

void StructureSolver::EndStep() { constraints_->quads.UpdateHistory(); }

}  // namespace spindrift
