#include "gpu/deformable/cloth/links.h"

#include <set>

#include "gpu/math/random.h"

namespace spindrift {
namespace {

// One end's view of a link.
struct End {
  int32_t partner;
  std::array<float, LinkTable::kFields> fields = {};
};

// The tables, before they are cut into tiles.
struct Draft {
  std::vector<std::vector<End>> ends;
  // BendView's stiffness, rest and own, one after another.
  std::vector<float> bends;
  double bend_load = 0;
  // The most that any structure's typical vertex has been softened.
  double softened = 1;

  End& EndOf(int32_t vertex, int32_t partner) {
    return *std::ranges::find(ends[vertex], partner, &End::partner);
  }
};

void AddLinks(const Model& model, const Layout& layout, const Layout::Placed& placed,
              const std::vector<double>& softened, Draft& draft) {
  const Structure& structure = *placed.piece.structure;
  const double tear = model.objects[placed.piece.object].material.tear;
  for (const Structure::Link& link : structure.links) {
    if (!placed.piece.Has(link)) continue;
    const double share = Min(softened[link.a], softened[link.b]);
    const double length = structure.LengthOf(link);
    for (const auto& [own, other] : {std::pair(link.a, link.b), std::pair(link.b, link.a)}) {
      auto& fields =
          draft.ends[placed.first_slot + own].emplace_back(End{placed.first_slot + other}).fields;
      fields[LinkTable::kLength] = static_cast<float>(length / model.scale.unit());
      fields[LinkTable::kGain] = static_cast<float>(
          link.stiffness * share * layout.vertices[placed.first_slot + own].inverse_mass);
      fields[LinkTable::kSoftened] = static_cast<float>(share);
      if (tear == 0 || own != link.a || link.bit >= 32) continue;
      // A cloth without flaws would part everywhere at once under an even strain.
      const double strength = 1 + 0.3 * ToFraction<1>(Stir(Scramble<uint32_t>(link.a), link.b));
      fields[LinkTable::kTearLength] = static_cast<float>(length * (1 + tear * strength));
    }
  }
}

void AddBends(const Model& model, const Layout& layout, const Layout::Placed& placed,
              const std::vector<double>& softened, Draft& draft) {
  const Structure& structure = *placed.piece.structure;
  for (const Structure::Bend& bend : structure.bends) {
    const auto is_there = [&](const auto& entry) {
      return placed.piece.Has(structure.links[entry.first]);
    };
    if (!std::ranges::all_of(bend.links, is_there)) continue;
    const int32_t centre = placed.first_slot + bend.centre;
    double share = softened[bend.centre];
    double total = 0;
    for (const auto& [link, weight] : bend.links) {
      const int32_t other = structure.links[link].a + structure.links[link].b - bend.centre;
      const int32_t slot = placed.first_slot + other;
      share = Min(share, softened[other]);
      total += weight;
      draft.EndOf(centre, slot).fields[LinkTable::kBendOut] = static_cast<float>(weight);
      draft.EndOf(slot, centre).fields[LinkTable::kBendIn] =
          static_cast<float>(weight * layout.vertices[slot].inverse_mass);
    }
    draft.bends[centre] = static_cast<float>(bend.stiffness * share);
    draft.bends[layout.size() + centre] = static_cast<float>(bend.rest / model.scale.unit());
    draft.bends[2 * layout.size() + centre] =
        static_cast<float>(total * layout.vertices[centre].inverse_mass);
  }
}

Draft MakeDraft(const Model& model, const Layout& layout, double substep) {
  Draft draft{std::vector<std::vector<End>>(layout.size()),
              std::vector<float>(size_t{3} * layout.size())};
  for (const Layout::Placed& placed : layout.placed) {
    if (placed.piece.structure->links.empty()) continue;
    const Loads loads = LoadsOf(*placed.piece.structure);
    std::vector<double> softened(loads.bend.size());
    for (size_t i = 0; i < softened.size(); ++i) {
      softened[i] = Min(1.0, kMaxLoad / ((loads.stretch[i] + loads.bend[i]) * substep * substep));
      draft.bend_load = Max(draft.bend_load, loads.bend[i] * softened[i]);
    }
    AddLinks(model, layout, placed, softened, draft);
    AddBends(model, layout, placed, softened, draft);
    const auto typical = softened.begin() + std::ssize(softened) / 10;
    std::nth_element(softened.begin(), typical, softened.end());
    draft.softened = Min(draft.softened, *typical);
  }
  for (int32_t i = 0; i < layout.size(); ++i) {
    std::ranges::sort(draft.ends[i], {}, &End::partner);
    for (End& end : draft.ends[i]) {
      const auto valence =
          static_cast<float>(std::max(draft.ends[i].size(), draft.ends[end.partner].size()));
      end.fields[LinkTable::kDamping] =
          Min(layout.vertices[end.partner].mass / layout.vertices[i].mass, 1.0F) / valence;
    }
  }
  return draft;
}

// Enough to leave under 1% of the softening.
int IterationsFor(double softened) {
  return softened > 0.99 ? 1 : static_cast<int>(Min(7 / Sqrt(softened / 2), 1000.0));
}

// A stride for each of a tile's blocks. In a sheet or a strand, the vertices of a tile have their
// partners at the same few distances, and those can be loaded side by side.
std::vector<int32_t> StridesOf(const Draft& draft, int32_t first) {
  std::set<int32_t> strides;
  size_t most = 0;
  for (int32_t i = first; i < first + kTile; ++i) {
    most = std::max(most, draft.ends[i].size());
    for (const End& end : draft.ends[i]) strides.insert(end.partner - i);
  }
  if (most == 0 || strides.size() > most + 2 || first + *strides.begin() < 0 ||
      first + kTile + *strides.rbegin() > std::ssize(draft.ends)) {
    return std::vector<int32_t>(most, LinkTable::kScattered);
  }
  return {strides.begin(), strides.end()};
}

std::vector<ProjectTethers::Tether> TethersOf(const Model& model, const Layout& layout) {
  std::vector<ProjectTethers::Tether> tethers;
  for (const Layout::Placed& placed : layout.placed) {
    for (const auto& [vertex, anchor, length] : placed.piece.structure->tethers) {
      if (!placed.piece.is_alive[vertex] || !placed.piece.is_alive[anchor] ||
          layout.vertices[placed.first_slot + anchor].anchor < 0)
        continue;
      tethers.push_back(
          {placed.first_slot + vertex, placed.first_slot + anchor, length / model.scale.unit()});
    }
  }
  return tethers;
}

}  // namespace

Links::Links(Device& device, const Model& model, const Layout& layout, double longest_substep)
    : device_(device),
      model_(model),
      all_{0, layout.size()},
      tile_starts_(device),
      strides_(device),
      partners_(device),
      fields_(device),
      bends_(device),
      moments_(device),
      corrected_(device),
      tethers_(device),
      tears_(device) {
  const Draft draft = MakeDraft(model, layout, longest_substep);
  std::vector<int32_t> tile_starts = {0};
  std::vector<int32_t> strides;
  std::vector<int32_t> partners;
  std::vector<float> fields;
  for (int32_t first = 0; first < layout.size(); first += kTile) {
    const std::vector<int32_t> own = StridesOf(draft, first);
    strides.insert(strides.end(), own.begin(), own.end());
    partners.resize(strides.size() * kTile, first);
    fields.resize(partners.size() * LinkTable::kFields);
    for (int lane = 0; lane < kTile; ++lane) {
      size_t rank = 0;
      for (const End& end : draft.ends[first + lane]) {
        while (own[rank] != LinkTable::kScattered && own[rank] != end.partner - first - lane)
          ++rank;
        const size_t block = blocks_ + rank++;
        partners[block * kTile + lane] = end.partner;
        for (int field = 0; field < LinkTable::kFields; ++field)
          fields[(block * LinkTable::kFields + field) * kTile + lane] = end.fields[field];
        can_tear_ = can_tear_ || end.fields[LinkTable::kTearLength] > 0;
      }
    }
    tile_starts.push_back(blocks_ = static_cast<int32_t>(strides.size()));
  }
  if (empty()) return;
  tile_starts_.Assign(tile_starts);
  strides_.Assign(strides);
  partners_.Assign(partners);
  fields_.Assign(fields);
  bends_.Assign(draft.bends);
  moments_.Reserve(draft.bends.size());
  iterations_ =
      model.solver.iterations > 0 ? model.solver.iterations : IterationsFor(draft.softened);
  if (iterations_ > 1) corrected_.Reserve(draft.bends.size());
  if (draft.bend_load > 0) bend_interval_ = Sqrt(0.1 / draft.bend_load);
  const auto tethers = TethersOf(model, layout);
  tether_count_ = static_cast<int32_t>(tethers.size());
  tethers_.Assign(tethers);
}

void Links::Project(const VertexView& home, double substep, int number, int left) {
  if (empty()) return;
  const int64_t n = all_.end;
  const auto every = static_cast<int>(Clamp(bend_interval_ / substep, 1.0, 8.0));
  BendView bends = {};
  if (bend_interval_ > 0 && number % every == 0)
    bends = {bends_,
             {bends_.data() + n},
             {bends_.data() + 2 * n},
             ThreeColumns<VectorOut>(moments_.data(), n)};
  const auto corrected = ThreeColumns<WordsView>(corrected_.data(), n);
  for (int iteration = 0; iteration < iterations_; ++iteration) {
    const bool is_first = iteration == 0;
    if (!is_first)
      device_.Launch("cloth.iterate", all_,
                     ApplyCorrection{home.predicted, home.correction, corrected});
    device_.Launch("cloth.stretch", all_,
                   ProjectLinks{table(), is_first ? home.predicted : corrected, home.correction,
                                is_first ? bends : BendView{}, static_cast<float>(substep),
                                is_first, iteration + 1 == iterations_});
  }
  if (bends.own.data != nullptr) {
    device_.Launch(
        "cloth.bend", all_,
        ProjectBends{table(), bends, static_cast<float>(substep * substep * Min(every, left)),
                     home.correction});
  }
  device_.Launch("cloth.tethers", {0, tether_count_}, ProjectTethers{tethers_, home});
}

void Links::Blow(const VertexView& home, const Fans& fans, double seconds) {
  device_.Launch("cloth.air", all_,
                 Breeze{table(), home, fans, model_.wind.has_value(), model_.wind.value_or(Vec3d{}),
                        seconds, static_cast<float>(10 * seconds / model_.FallTime())});
}

absl::StatusOr<std::vector<FindTears::Tear>> Links::Tears(const VertexView& home) {
  std::vector<FindTears::Tear> tears;
  if (!can_tear_) return tears;
  device_.Launch("cloth.tear", all_, FindTears{table(), home, tears_.Open(all_)});
  RETURN_IF_ERROR(tears_.Drain(tears));
  return tears;
}

}  // namespace spindrift
