#include "gpu/deformable/structure_instances.h"

#include <cstring>
#include <set>

namespace spindrift {
namespace {

constexpr size_t kKeptBytes = SolidAttributes::kKeptWords * sizeof(int32_t);
static_assert(sizeof(ClusterState) == kKeptBytes && sizeof(QuadContactHistory) == 4 * kKeptBytes);

// The bytes that a vertex keeps for its piece, or null.
template <class AnyPiece>
auto KeptBy(AnyPiece& piece, int32_t vertex) {
  using Byte = std::conditional_t<std::is_const_v<AnyPiece>, const char, char>;
  const int32_t cluster = piece.structure->vertices[vertex].cluster;
  if (cluster >= 0 && piece.structure->clusters[cluster].members[0] == vertex)
    return reinterpret_cast<Byte*>(&piece.clusters[cluster]);
  if (vertex >= 4 * std::ssize(piece.quads)) return static_cast<Byte*>(nullptr);
  return reinterpret_cast<Byte*>(piece.quads.data()) + vertex * kKeptBytes;
}

// Returns the map's end for an id of no piece.
template <class Map>
auto Holding(Map& pieces, int64_t id) {
  auto found = pieces.upper_bound(id);
  if (found == pieces.begin()) return pieces.end();
  --found;
  return id - found->first < found->second.structure->size() ? found : pieces.end();
}

}  // namespace

bool StructureInstance::Has(const Structure::Link& link) const {
  if (link.face >= 0) return Has(structure->faces[link.face]);
  return is_alive[link.a] && is_alive[link.b] &&
         (link.bit >= 32 || (torn[link.a] >> link.bit & 1) == 0);
}

bool StructureInstance::Has(const Structure::Face& face) const {
  return std::ranges::all_of(face.links,
                             [&](int32_t link) { return link < 0 || Has(structure->links[link]); });
}

StructureInstances::StructureInstances(const Model& model, const HostParticles& particles) {
  if (!model.solids) return;
  const SolidAttributes::OnHost& columns = model.solids->on_host;
  for (int64_t i = 0; i < particles.count; ++i) {
    const int32_t object = particles.Get(model.core.object, i);
    const Structure* structure = model.objects[object].structure.get();
    if (structure == nullptr) continue;
    const int32_t vertex = particles.Get(columns.vertex, i);
    StructureInstance& piece =
        pieces_.try_emplace(particles.Get(model.core.id, i) - vertex, object, *structure)
            .first->second;
    piece.is_alive[vertex] = true;
    piece.torn[vertex] = particles.Get(columns.torn, i);
    int32_t words[SolidAttributes::kKeptWords] = {};
    for (size_t word = 0; word < columns.kept.size(); ++word)
      words[word] = particles.Get(columns.kept[word], i);
    // Seeds have all zeros, which is no turn.
    const bool is_set = std::ranges::any_of(words, [](int32_t word) { return word != 0; });
    if (char* kept = KeptBy(piece, vertex); kept != nullptr && is_set)
      std::memcpy(kept, words, sizeof words);
  }
}

bool StructureInstances::AreSound(const Model& model, const HostParticles& particles) {
  std::map<int64_t, int32_t> objects;
  for (int64_t i = 0; model.solids && i < particles.count; ++i) {
    const int32_t object = particles.Get(model.core.object, i);
    const Structure* structure = model.objects[object].structure.get();
    if (structure == nullptr) continue;
    const int32_t vertex = particles.Get(model.solids->on_host.vertex, i);
    const int64_t id = particles.Get(model.core.id, i);
    if (vertex < 0 || vertex >= structure->size() || id < vertex ||
        objects.try_emplace(id - vertex, object).first->second != object) {
      return false;
    }
  }
  int64_t end = 0;
  return std::ranges::all_of(objects, [&](const auto& piece) {
    return std::exchange(end, piece.first + model.objects[piece.second].structure->size()) <=
           piece.first;
  });
}

void StructureInstances::Add(int64_t first_id, StructureInstance piece) {
  piece.is_alive.assign(piece.is_alive.size(), true);
  pieces_.emplace(first_id, std::move(piece));
  has_changed_ = true;
}

std::vector<int64_t> StructureInstances::Kill(std::span<const int64_t> ids) {
  std::map<int64_t, std::set<int32_t>> dead_parts;
  for (const int64_t id : ids) {
    const auto found = Holding(pieces_, id);
    if (found == pieces_.end()) continue;
    StructureInstance& piece = found->second;
    piece.is_alive[id - found->first] = false;
    if (!piece.clusters.empty() || !piece.quads.empty())
      dead_parts[found->first].insert(piece.structure->vertices[id - found->first].part);
    has_changed_ = true;
  }
  std::vector<int64_t> others;
  for (const auto& [first_id, parts] : dead_parts) {
    StructureInstance& piece = pieces_.at(first_id);
    for (int32_t vertex = 0; vertex < piece.structure->size(); ++vertex) {
      if (!piece.is_alive[vertex] || !parts.contains(piece.structure->vertices[vertex].part))
        continue;
      piece.is_alive[vertex] = false;
      others.push_back(first_id + vertex);
    }
  }
  return others;
}

void StructureInstances::Tear(int64_t id, int64_t other) {
  auto& [first, piece] = *Holding(pieces_, id);
  for (const Structure::Link& link : piece.structure->links) {
    if (link.a + first == id && link.b + first == other) piece.torn[link.a] |= 1U << link.bit;
  }
  has_changed_ = true;
}

void StructureInstances::DropTheDead() {
  std::erase_if(pieces_, [](const auto& entry) {
    return std::count(entry.second.is_alive.begin(), entry.second.is_alive.end(), true) == 0;
  });
}

void StructureInstances::Save(const Model& model, HostParticles& particles) const {
  if (!model.solids || pieces_.empty()) return;
  const SolidAttributes::OnHost& columns = model.solids->on_host;
  for (int64_t i = 0; i < particles.count; ++i) {
    if (!model.objects[particles.Get(model.core.object, i)].structure) continue;
    const int64_t id = particles.Get(model.core.id, i);
    const auto& [first, piece] = *Holding(pieces_, id);
    const auto vertex = static_cast<int32_t>(id - first);
    particles.Set(columns.vertex, i, vertex);
    particles.Set(columns.torn, i, static_cast<int32_t>(piece.torn[vertex]));
    int32_t words[SolidAttributes::kKeptWords] = {};
    if (const char* kept = KeptBy(piece, vertex)) std::memcpy(words, kept, sizeof words);
    for (size_t word = 0; word < columns.kept.size(); ++word)
      particles.Set(columns.kept[word], i, words[word]);
  }
}

}  // namespace spindrift
