#include "gpu/deformable/quads/quads.h"

#include "gpu/deformable/cloth/fabric.h"
#include "gpu/deformable/quads/quad_kernels.h"
#include "gpu/particles/key_bits.h"

namespace spindrift {

void AddQuad(Structure& structure, const Vec3d& origin, Vec3d u, Vec3d v, double density,
             double stretch, double shear, double spacing) {
  if (Cross(u, v).z < 0) std::swap(u, v);
  const double area = Cross(u, v).z;
  const int32_t first = structure.size();
  for (const Vec3d& corner : {origin, origin + u, origin + u + v, origin + v})
    structure.AddVertex({corner.x, corner.y, 0}, density * area / 4, kQuadParticleRadius * spacing);
  Structure::Face face{{first, first + 1, first + 2, first + 3}};
  for (int i = 0; i < 4; ++i) {
    const Vec3d side = i % 2 == 0 ? u : v;
    face.links[i] = static_cast<int32_t>(structure.links.size());
    structure.links.push_back(
        {first + i, first + (i + 1) % 4, stretch * area / 2 / Dot(side, side)});
  }
  // A shear γ stretches a diagonal d by γ · area / |d|.
  for (int i = 0; i < 2; ++i)
    structure.links.push_back(
        {first + i, first + i + 2, shear * (Dot(u, u) + Dot(v, v)) / (2 * area)});
  structure.faces.push_back(face);
  structure.quads.push_back({first});
  ++structure.parts;
}

void AddRims(Structure& structure, double spacing) {
  structure.first_hidden = structure.size();
  for (Structure::Quad& quad : structure.quads) {
    const auto corner = [&](int i) { return structure.rest[quad.first + i % 4]; };
    quad.first_rim = structure.size();
    for (int i = 0; i < 2; ++i)
      quad.rim_counts[i] = static_cast<int32_t>(
          SegmentCount(Length(corner(i + 1) - corner(i)), kQuadRimSpacing * spacing) - 1);
    const int32_t count = 2 * (quad.rim_counts[0] + quad.rim_counts[1]);
    if (count == 0) continue;
    // The rim takes a third of the quad's mass, and each corner keeps a sixth.
    const double mass = 4.0 * structure.vertices[quad.first].mass;
    for (int edge = 0; edge < 4; ++edge) {
      structure.vertices[quad.first + edge].mass = static_cast<float>(mass / 6);
      const int32_t segments = quad.rim_counts[edge % 2] + 1;
      for (int32_t n = 1; n < segments; ++n) {
        structure.AddVertex(Mix(corner(edge), corner(edge + 1), static_cast<double>(n) / segments),
                            mass / 3 / count, kQuadParticleRadius * spacing);
        structure.vertices.back().part = structure.vertices[quad.first].part;
      }
    }
  }
}

Quads::Quads(Device& device, const Model& model, const Layout& layout)
    : device_(device),
      quads_(device),
      inverse_masses_(device),
      histories_(device),
      saved_(device),
      keys_(device),
      sorted_keys_(device),
      numbers_(device),
      sorted_numbers_(device),
      offsets_(device),
      fields_(device),
      ends_(device),
      forces_(device) {
  std::vector<QuadView::Quad> quads;
  std::vector<QuadContactHistory> histories;
  for (const Layout::Placed& placed : layout.placed) {
    const Structure& structure = *placed.instance.structure;
    for (size_t i = 0; i < structure.quads.size(); ++i) {
      const Structure::Quad& quad = structure.quads[i];
      if (!placed.instance.is_alive[quad.first]) continue;
      const Vec3d u = structure.rest[quad.first + 1] - structure.rest[quad.first];
      const Vec3d v = structure.rest[quad.first + 3] - structure.rest[quad.first];
      const double area = Cross(u, v).z;
      quads.push_back({placed.first_slot + quad.first,
                       placed.first_slot + quad.first_rim,
                       {quad.rim_counts[0], quad.rim_counts[1]},
                       static_cast<float>(area),
                       static_cast<float>(structure.vertices[quad.first].mass *
                                          Min(Dot(u, u), Dot(v, v)) / (area * area)),
                       quad.rim_counts[0] + quad.rim_counts[1] == 0
                           ? 0
                           : structure.vertices[quad.first_rim].mass,
                       static_cast<float>(Max(Length(u + v), Length(u - v)))});
      host_histories_.push_back(&placed.instance.quads[i]);
      histories.push_back(placed.instance.quads[i]);
      // A cell allows for the quad's stretching, and for its travel in a step.
      grid_.cell_units =
          Max(grid_.cell_units,
              RoundToInt((kQuadStretchAllowance * (Length(u) + Length(v)) + model.scale.spacing) /
                         model.scale.unit()));
    }
  }
  if (empty()) return;
  std::vector<float> inverse_masses(layout.size());
  std::ranges::transform(layout.vertices, inverse_masses.begin(), &Vertex::inverse_mass);
  inverse_masses_.Assign(inverse_masses);
  quads_.Assign(quads);
  histories_.Assign(histories);
  for (Buffer<uint64_t>* keys : {&keys_, &sorted_keys_}) keys->Reserve(quads.size());
  for (Buffer<int32_t>* numbers : {&numbers_, &sorted_numbers_}) numbers->Reserve(quads.size());
}

absl::Status Quads::FindPairs(const VertexView& structures, const ContactSettings& settings) {
  if (empty()) return absl::OkStatus();
  view_ = {structures, quads_, inverse_masses_, settings};
  const int32_t count = all().end;
  device_.Launch("quads.keys", all(), MakeQuadKeys{view_, grid_, keys_, numbers_});
  const uint64_t along = BitsUpTo((2 * kWorldCells << kCellBits) / grid_.cell_units + 1);
  device_.SortPairs("quads.sort", keys_.data(), numbers_.data(), sorted_keys_.data(),
                    sorted_numbers_.data(), count, along << 32 | along);
  FindQuadPairs find{view_, grid_,      sorted_keys_,           sorted_numbers_,
                     count, histories_, offsets_.Counts(count), {}};
  device_.Launch("quads.count_pairs", all(), find);
  ASSIGN_OR_RETURN(const int64_t totals, offsets_.Scan("quads.scan"));
  const int64_t pairs = totals >> 32;
  fields_.Reserve(pairs * QuadPairs::kFields);
  ends_.Reserve(2 * pairs);
  forces_.Reserve(2 * pairs);
  find.counts = {};
  find.pairs = pairs_ = {fields_, pairs, offsets_.offsets(), ends_, forces_};
  device_.Launch("quads.list_pairs", all(), find);
  device_.Launch("quads.number_ends", all(), NumberQuadEnds{pairs_});
  return absl::OkStatus();
}

void Quads::Project() {
  device_.Launch("quads.touch", {0, static_cast<int32_t>(pairs_.count)},
                 SolveQuadContacts{view_, pairs_});
  device_.Launch("quads.project", all(), ProjectQuads{view_, pairs_});
}

void Quads::UpdateHistory() {
  device_.Launch("quads.remember", all(), SaveQuadContactHistory{view_, pairs_, histories_});
}

absl::Status Quads::Save() {
  if (empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto histories, saved_.Read(histories_.data(), host_histories_.size()));
  for (size_t i = 0; i < host_histories_.size(); ++i) *host_histories_[i] = histories[i];
  return absl::OkStatus();
}

}  // namespace spindrift
