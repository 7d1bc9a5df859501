// Copies a simulation's state to the host.
#include "gpu/simulation/simulation.h"

namespace spindrift {
namespace {

// All zero, with the state and output planes.
HostParticles BlankParticles(const Schema& schema, int64_t count) {
  HostParticles particles;
  particles.Resize(schema, count);
  for (int plane = 0; plane < schema.plane_count(); ++plane) {
    if (schema.role(plane) == Role::kOutput) particles.planes[plane].resize(count);
  }
  return particles;
}

// Moves the rims of quads to the end, and takes them out of the partitions' counts.
void HideRims(const Model& model, State& state, std::span<int64_t> counts) {
  const auto has_rims = [](const Object& object) {
    return object.structure && object.structure->first_hidden < INT32_MAX;
  };
  if (!model.solids || std::ranges::none_of(model.objects, has_rims)) return;
  HostParticles& particles = state.particles;
  std::vector<int64_t> order;
  std::vector<int64_t> hidden;
  int64_t i = 0;
  for (int64_t& count : counts) {
    for (const int64_t end = i + count; i < end; ++i) {
      const Structure* structure =
          model.objects[particles.Get(model.core.object, i)].structure.get();
      const bool is_hidden = structure != nullptr && particles.Get(model.solids->on_host.vertex,
                                                                   i) >= structure->first_hidden;
      (is_hidden ? hidden : order).push_back(i);
      count -= is_hidden ? 1 : 0;
    }
  }
  state.hidden = std::ssize(hidden);
  order.insert(order.end(), hidden.begin(), hidden.end());
  for (std::vector<uint32_t>& plane : particles.planes) {
    const std::vector<uint32_t> before = plane;
    for (size_t n = 0; n < plane.size(); ++n) plane[n] = before[order[n]];
  }
}

}  // namespace

absl::StatusOr<State> Simulation::Snapshot(const Outlet* outlet) {
  SD_TRY(Prepare());
  SD_TRY(plain_.Recount(transport_));
  const int64_t poured = outlet == nullptr ? 0 : sorted_.own_count() + plain_.own_count();
  State state{frame_index_, steps_, liquid_->control(),
              BlankParticles(model_->schema, own_count() - poured), next_id_};
  if (knows_contacts_) state.contacts = contacts_;
  state.rigid = bodies_.memory;
  partition_counts_.clear();
  int64_t first = 0;
  auto plain = plain_.begin();
  for (Partition& part : sorted_) {
    std::vector<ParticleSet*> sets;
    if (outlet == nullptr) sets = {&part.particles, &(plain++)->particles};
    if (part.number == 0) sets.push_back(&bodies_.particles);
    const int64_t start = first;
    for (ParticleSet* set : sets) {
      SD_TRY(set->Download(set->owned(), state.particles, first));
      first += set->owned_count();
    }
    partition_counts_.push_back(first - start);
  }
  pieces_.Save(*model_, state.particles);
  HideRims(*model_, state, partition_counts_);
  if (outlet == nullptr) return state;

  auto count = partition_counts_.begin();
  for (Partition& part : sorted_) {
    for (ParticleSet* set : {&part.particles, &(plain++)->particles}) {
      SD_ASSIGN(const int64_t shown, Pour(*set, *outlet));
      *count += shown;
    }
    ++count;
  }
  return state;
}

absl::StatusOr<int64_t> Simulation::Pour(ParticleSet& set, const Outlet& outlet) {
  int64_t all_shown = 0;
  for (int32_t slot = set.owned().begin; slot < set.owned().end; slot += outlet.most) {
    const int32_t count = Min(outlet.most, set.owned().end - slot);
    State some{.particles = BlankParticles(model_->schema, count)};
    SD_TRY(set.Download({slot, slot + count}, some.particles, 0));
    pieces_.Save(*model_, some.particles);
    int64_t shown = count;
    HideRims(*model_, some, {&shown, 1});
    all_shown += shown;
    SD_TRY(outlet.take(some.particles, shown));
  }
  return all_shown;
}

}  // namespace spindrift
