#include "gpu/deformable/cloth/links.h"

#include <set>

#include "gpu/math/random.h"

namespace spindrift {
namespace {

// A link as one of its two vertices stores it.
struct LinkEnd {
  int32_t partner;
  std::array<float, LinkTable::kFields> fields = {};
};

// The links of each vertex, before they are packed into tiles.
struct LinkLists {
  std::vector<std::vector<LinkEnd>> ends;
  // BendView's `stiffness`, `rest` and `centre_weight`, one array after another.
  std::vector<float> bends;
  // The highest ω² of any bend, after softening.
  double max_bend_omega_squared = 0;
  // The lowest fraction of its stiffness that any structure's typical vertex is softened to.
  double softened = 1;

  LinkEnd& EndOf(int32_t vertex, int32_t partner) {
    return *std::ranges::find(ends[vertex], partner, &LinkEnd::partner);
  }
};

void AddLinks(const Model& model, const Layout& layout, const Layout::Placed& placed,
              const std::vector<double>& softened, LinkLists& lists) {
  const Structure& structure = *placed.instance.structure;
  const double tear = model.objects[placed.instance.object].material.tear;
  for (const Structure::Link& link : structure.links) {
    if (!placed.instance.Has(link)) continue;
    const double softening = Min(softened[link.a], softened[link.b]);
    const double length = structure.LengthOf(link);
    for (const auto& [own, other] : {std::pair(link.a, link.b), std::pair(link.b, link.a)}) {
      auto& fields = lists.ends[placed.first_slot + own]
                         .emplace_back(LinkEnd{placed.first_slot + other})
                         .fields;
      fields[LinkTable::kLength] = static_cast<float>(length / model.scale.unit());
      fields[LinkTable::kGain] = static_cast<float>(
          link.stiffness * softening * layout.vertices[placed.first_slot + own].inverse_mass);
      fields[LinkTable::kSoftened] = static_cast<float>(softening);
      if (tear == 0 || own != link.a || link.tear_bit >= Structure::kTearBits) continue;
      const double strength =
          1 + kTearStrainVariation * ToFraction<1>(HashCombine(Scramble<uint32_t>(link.a), link.b));
      fields[LinkTable::kTearLength] = static_cast<float>(length * (1 + tear * strength));
    }
  }
}

void AddBends(const Model& model, const Layout& layout, const Layout::Placed& placed,
              const std::vector<double>& softened, LinkLists& lists) {
  const Structure& structure = *placed.instance.structure;
  for (const Structure::Bend& bend : structure.bends) {
    const auto is_intact = [&](const auto& entry) {
      return placed.instance.Has(structure.links[entry.first]);
    };
    if (!std::ranges::all_of(bend.links, is_intact)) continue;
    const int32_t centre = placed.first_slot + bend.centre;
    double softening = softened[bend.centre];
    double total = 0;
    for (const auto& [link, weight] : bend.links) {
      const int32_t other = structure.links[link].a + structure.links[link].b - bend.centre;
      const int32_t slot = placed.first_slot + other;
      softening = Min(softening, softened[other]);
      total += weight;
      lists.EndOf(centre, slot).fields[LinkTable::kBendOut] = static_cast<float>(weight);
      lists.EndOf(slot, centre).fields[LinkTable::kBendIn] =
          static_cast<float>(weight * layout.vertices[slot].inverse_mass);
    }
    lists.bends[centre] = static_cast<float>(bend.stiffness * softening);
    lists.bends[layout.size() + centre] = static_cast<float>(bend.rest / model.scale.unit());
    lists.bends[2 * layout.size() + centre] =
        static_cast<float>(total * layout.vertices[centre].inverse_mass);
  }
}

LinkLists ListLinks(const Model& model, const Layout& layout, double substep) {
  LinkLists lists{std::vector<std::vector<LinkEnd>>(layout.size()),
                  std::vector<float>(size_t{3} * layout.size())};
  for (const Layout::Placed& placed : layout.placed) {
    if (placed.instance.structure->links.empty()) continue;
    const SquaredFrequencies frequencies = SquaredFrequenciesOf(*placed.instance.structure);
    std::vector<double> softened(frequencies.bend.size());
    for (size_t i = 0; i < softened.size(); ++i) {
      softened[i] =
          Min(1.0, kMaxOmegaSquaredStep /
                       ((frequencies.stretch[i] + frequencies.bend[i]) * substep * substep));
      lists.max_bend_omega_squared =
          Max(lists.max_bend_omega_squared, frequencies.bend[i] * softened[i]);
    }
    AddLinks(model, layout, placed, softened, lists);
    AddBends(model, layout, placed, softened, lists);
    const auto typical = softened.begin() + std::ssize(softened) * kSofteningPercentile / 100;
    std::nth_element(softened.begin(), typical, softened.end());
    lists.softened = Min(lists.softened, *typical);
  }
  for (int32_t i = 0; i < layout.size(); ++i) {
    std::ranges::sort(lists.ends[i], {}, &LinkEnd::partner);
    for (LinkEnd& end : lists.ends[i]) {
      const auto valence =
          static_cast<float>(std::max(lists.ends[i].size(), lists.ends[end.partner].size()));
      end.fields[LinkTable::kDamping] =
          Min(layout.vertices[end.partner].mass / layout.vertices[i].mass, 1.0F) / valence;
    }
  }
  return lists;
}

// The number of iterations that restores the stiffness of links softened to this fraction.
int IterationsFor(double softened) {
  return softened > kNegligibleSoftening
             ? 1
             : static_cast<int>(Min(kLinkTimeConstants / Sqrt(softened / 2), kMaxLinkIterations));
}

// Returns a stride for each of a tile's blocks. In a sheet or a strand, all vertices of a tile have
// their partners at the same few offsets, so the partners can be loaded without a gather.
std::vector<int32_t> StridesOf(const LinkLists& lists, int32_t first) {
  std::set<int32_t> strides;
  size_t max_links = 0;
  for (int32_t i = first; i < first + kTile; ++i) {
    max_links = std::max(max_links, lists.ends[i].size());
    for (const LinkEnd& end : lists.ends[i]) strides.insert(end.partner - i);
  }
  if (max_links == 0 || strides.size() > max_links + 2 || first + *strides.begin() < 0 ||
      first + kTile + *strides.rbegin() > std::ssize(lists.ends)) {
    return std::vector<int32_t>(max_links, LinkTable::kScattered);
  }
  return {strides.begin(), strides.end()};
}

std::vector<ProjectTethers::Tether> TethersOf(const Model& model, const Layout& layout) {
  std::vector<ProjectTethers::Tether> tethers;
  for (const Layout::Placed& placed : layout.placed) {
    for (const auto& [vertex, anchor, length] : placed.instance.structure->tethers) {
      if (!placed.instance.is_alive[vertex] || !placed.instance.is_alive[anchor] ||
          layout.vertices[placed.first_slot + anchor].anchor == Vertex::kNoAnchor)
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
  const LinkLists lists = ListLinks(model, layout, longest_substep);
  std::vector<int32_t> tile_starts = {0};
  std::vector<int32_t> strides;
  std::vector<int32_t> partners;
  std::vector<float> fields;
  for (int32_t first = 0; first < layout.size(); first += kTile) {
    const std::vector<int32_t> own = StridesOf(lists, first);
    strides.insert(strides.end(), own.begin(), own.end());
    partners.resize(strides.size() * kTile, first);
    fields.resize(partners.size() * LinkTable::kFields);
    for (int lane = 0; lane < kTile; ++lane) {
      size_t block_in_tile = 0;
      for (const LinkEnd& end : lists.ends[first + lane]) {
        while (own[block_in_tile] != LinkTable::kScattered &&
               own[block_in_tile] != end.partner - first - lane)
          ++block_in_tile;
        const size_t block = blocks_ + block_in_tile++;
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
  bends_.Assign(lists.bends);
  moments_.Reserve(lists.bends.size());
  iterations_ =
      model.solver.iterations > 0 ? model.solver.iterations : IterationsFor(lists.softened);
  if (iterations_ > 1) corrected_.Reserve(lists.bends.size());
  if (lists.max_bend_omega_squared > 0)
    bend_interval_ = Sqrt(kMaxBendOmegaSquaredStep / lists.max_bend_omega_squared);
  const auto tethers = TethersOf(model, layout);
  tether_count_ = static_cast<int32_t>(tethers.size());
  tethers_.Assign(tethers);
}

void Links::Project(const VertexView& structures, double substep, int number, int remaining) {
  if (empty()) return;
  const int64_t n = all_.end;
  const auto every = static_cast<int>(Clamp(bend_interval_ / substep, 1.0, kMaxSubstepsPerBend));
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
                     ApplyCorrection{structures.predicted, structures.correction, corrected});
    device_.Launch(
        "cloth.stretch", all_,
        ProjectLinks{table(), is_first ? structures.predicted : corrected, structures.correction,
                     is_first ? bends : BendView{}, static_cast<float>(substep), is_first,
                     iteration + 1 == iterations_});
  }
  if (bends.centre_weight.data != nullptr) {
    device_.Launch(
        "cloth.bend", all_,
        ProjectBends{table(), bends, static_cast<float>(substep * substep * Min(every, remaining)),
                     structures.correction});
  }
  device_.Launch("cloth.tethers", {0, tether_count_}, ProjectTethers{tethers_, structures});
}

void Links::ComputeAirAndDamping(const VertexView& structures, const TriangleFans& fans,
                                 double seconds) {
  device_.Launch(
      "cloth.air", all_,
      ApplyAirAndDamping{table(), structures, fans, model_.wind.has_value(),
                         model_.wind.value_or(Vec3d{}), seconds,
                         static_cast<float>(kWrinkleDampingRate * seconds / model_.FallTime())});
}

absl::StatusOr<std::vector<FindTears::Tear>> Links::Tears(const VertexView& structures) {
  std::vector<FindTears::Tear> tears;
  if (!can_tear_) return tears;
  device_.Launch("cloth.tear", all_, FindTears{table(), structures, tears_.ViewFor(all_)});
  RETURN_IF_ERROR(tears_.Drain(tears));
  return tears;
}

}  // namespace spindrift
