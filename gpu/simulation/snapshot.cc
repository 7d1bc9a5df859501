// Copies a simulation's state to the host.
#include "gpu/particles/download.h"
#include "gpu/simulation/simulation.h"

namespace spindrift {
namespace {

// Only the host has all of their state; see StructureInstances.
uint64_t HashOfStructures(const Model& model, const HostParticles& particles) {
  if (!model.solids) return 0;
  return HashParticles(model.schema, particles, [&](int64_t row) {
    return model.objects[particles.Get(model.core.object, row)].structure != nullptr;
  });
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
  for (std::vector<uint32_t>& column : particles.columns) {
    const std::vector<uint32_t> before = column;
    for (size_t n = 0; n < column.size(); ++n) column[n] = before[order[n]];
  }
}

}  // namespace

absl::StatusOr<State> Simulation::Snapshot(const Outlet* outlet) {
  RETURN_IF_ERROR(Prepare());
  RETURN_IF_ERROR(sets_.plain.Recount(transport_));
  State state{frame_index_, steps_, density_control(), {}, sets_.next_id};
  if (knows_contacts_) state.contacts = contacts_;
  state.rigid = sets_.bodies.memory;
  partition_counts_.clear();
  std::vector<ParticleSet*> sets;
  // The cpu leaves the hash to whoever writes the frame, and steps on meanwhile.
  const bool hashes = std::ranges::any_of(devices_, &Device::works_later);
  const auto add = [&](ParticleSet& set, In<int32_t> in_structures) {
    if (hashes) set.TallyHash(model_->schema, in_structures);
    sets.push_back(&set);
    partition_counts_.back() += set.owned_count();
  };
  auto plain = sets_.plain.begin();
  for (Partition& part : sets_.sorted) {
    partition_counts_.push_back(0);
    if (outlet == nullptr) {
      add(part.particles, model_->solids ? part.particles[model_->solids->home] : In<int32_t>{});
      add((plain++)->particles, {});
    }
    if (part.number == 0) add(sets_.bodies.particles, {});
  }
  hash_.Take();
  for (ParticleSet* set : sets) set->StartDownload(set->owned());
  ASSIGN_OR_RETURN(state.particles, JoinDownloads(model_->schema, sets));
  ASSIGN_OR_RETURN(const Tally hashed, hash_.Await());
  sets_.pieces.Save(*model_, state.particles);
  if (hashes) state.hash = hashed.sum + HashOfStructures(*model_, state.particles);
  HideRims(*model_, state, partition_counts_);
  if (outlet == nullptr) return state;

  auto count = partition_counts_.begin();
  for (Partition& part : sets_.sorted) {
    for (ParticleSet* set : {&part.particles, &(plain++)->particles}) {
      ASSIGN_OR_RETURN(const int64_t shown, Pour(*set, *outlet));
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
    State some;
    set.StartDownload({slot, slot + count});
    ASSIGN_OR_RETURN(some.particles, JoinDownloads(model_->schema, std::array{&set}));
    sets_.pieces.Save(*model_, some.particles);
    int64_t shown = count;
    HideRims(*model_, some, {&shown, 1});
    all_shown += shown;
    RETURN_IF_ERROR(outlet.take(some.particles, shown));
  }
  return all_shown;
}

}  // namespace spindrift
