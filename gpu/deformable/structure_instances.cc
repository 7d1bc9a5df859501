#include "gpu/deformable/structure_instances.h"

#include <cstring>
#include <set>

namespace spindrift {
namespace {

constexpr size_t kStateBytes = SolidAttributes::kStateWords * sizeof(int32_t);
static_assert(sizeof(ClusterState) == kStateBytes && sizeof(QuadContactHistory) == 4 * kStateBytes);

// Returns the bytes of the instance's state that this vertex's particle stores, or null.
template <class Instance>
auto StateStoredBy(Instance& instance, int32_t vertex) {
  using Byte = std::conditional_t<std::is_const_v<Instance>, const char, char>;
  const int32_t cluster = instance.structure->vertices[vertex].cluster;
  if (cluster != Vertex::kNoCluster && instance.structure->clusters[cluster].members[0] == vertex)
    return reinterpret_cast<Byte*>(&instance.clusters[cluster]);
  if (vertex >= 4 * std::ssize(instance.quads)) return static_cast<Byte*>(nullptr);
  return reinterpret_cast<Byte*>(instance.quads.data()) + vertex * kStateBytes;
}

// Finds the instance that has the particle `id`, or returns the map's end.
template <class Map>
auto FindInstance(Map& instances, int64_t id) {
  auto found = instances.upper_bound(id);
  if (found == instances.begin()) return instances.end();
  --found;
  return id - found->first < found->second.structure->size() ? found : instances.end();
}

}  // namespace

bool StructureInstance::Has(const Structure::Link& link) const {
  if (link.face != Structure::kNoFace) return Has(structure->faces[link.face]);
  return is_alive[link.a] && is_alive[link.b] &&
         (link.tear_bit >= Structure::kTearBits || (torn[link.a] >> link.tear_bit & 1) == 0);
}

bool StructureInstance::Has(const Structure::Face& face) const {
  return std::ranges::all_of(face.links, [&](int32_t link) {
    return link == Structure::kNoLink || Has(structure->links[link]);
  });
}

StructureInstances::StructureInstances(const Model& model, const HostParticles& particles) {
  if (!model.solids) return;
  const SolidAttributes::OnHost& columns = model.solids->on_host;
  for (int64_t i = 0; i < particles.count; ++i) {
    const int32_t object = particles.Get(model.core.object, i);
    const Structure* structure = model.objects[object].structure.get();
    if (structure == nullptr) continue;
    const int32_t vertex = particles.Get(columns.vertex, i);
    StructureInstance& instance =
        instances_.try_emplace(particles.Get(model.core.id, i) - vertex, object, *structure)
            .first->second;
    instance.is_alive[vertex] = true;
    instance.torn[vertex] = particles.Get(columns.torn, i);
    int32_t words[SolidAttributes::kStateWords] = {};
    for (size_t word = 0; word < columns.state_words.size(); ++word)
      words[word] = particles.Get(columns.state_words[word], i);
    // A newly seeded particle has all zeros, which is not a rotation, so the default state stays.
    const bool is_set = std::ranges::any_of(words, [](int32_t word) { return word != 0; });
    if (char* state = StateStoredBy(instance, vertex); state != nullptr && is_set)
      std::memcpy(state, words, sizeof words);
  }
}

bool StructureInstances::IsValid(const Model& model, const HostParticles& particles) {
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
  return std::ranges::all_of(objects, [&](const auto& entry) {
    return std::exchange(end, entry.first + model.objects[entry.second].structure->size()) <=
           entry.first;
  });
}

void StructureInstances::Add(int64_t first_id, StructureInstance instance) {
  instance.is_alive.assign(instance.is_alive.size(), true);
  instances_.emplace(first_id, std::move(instance));
  has_changed_ = true;
}

std::vector<int64_t> StructureInstances::Kill(std::span<const int64_t> ids) {
  std::map<int64_t, std::set<int32_t>> dead_parts;
  for (const int64_t id : ids) {
    const auto found = FindInstance(instances_, id);
    if (found == instances_.end()) continue;
    StructureInstance& instance = found->second;
    instance.is_alive[id - found->first] = false;
    if (!instance.clusters.empty() || !instance.quads.empty())
      dead_parts[found->first].insert(instance.structure->vertices[id - found->first].part);
    has_changed_ = true;
  }
  std::vector<int64_t> others;
  for (const auto& [first_id, parts] : dead_parts) {
    StructureInstance& instance = instances_.at(first_id);
    for (int32_t vertex = 0; vertex < instance.structure->size(); ++vertex) {
      if (!instance.is_alive[vertex] || !parts.contains(instance.structure->vertices[vertex].part))
        continue;
      instance.is_alive[vertex] = false;
      others.push_back(first_id + vertex);
    }
  }
  return others;
}

void StructureInstances::Tear(int64_t id, int64_t other) {
  auto& [first, instance] = *FindInstance(instances_, id);
  for (const Structure::Link& link : instance.structure->links) {
    if (link.a + first == id && link.b + first == other)
      instance.torn[link.a] |= 1U << link.tear_bit;
  }
  has_changed_ = true;
}

void StructureInstances::RemoveDead() {
  std::erase_if(instances_, [](const auto& entry) {
    return std::count(entry.second.is_alive.begin(), entry.second.is_alive.end(), true) == 0;
  });
}

void StructureInstances::Save(const Model& model, HostParticles& particles) const {
  if (!model.solids || instances_.empty()) return;
  const SolidAttributes::OnHost& columns = model.solids->on_host;
  for (int64_t i = 0; i < particles.count; ++i) {
    if (!model.objects[particles.Get(model.core.object, i)].structure) continue;
    const int64_t id = particles.Get(model.core.id, i);
    const auto& [first, instance] = *FindInstance(instances_, id);
    const auto vertex = static_cast<int32_t>(id - first);
    particles.Set(columns.vertex, i, vertex);
    particles.Set(columns.torn, i, static_cast<int32_t>(instance.torn[vertex]));
    int32_t words[SolidAttributes::kStateWords] = {};
    if (const char* state = StateStoredBy(instance, vertex))
      std::memcpy(words, state, sizeof words);
    for (size_t word = 0; word < columns.state_words.size(); ++word)
      particles.Set(columns.state_words[word], i, words[word]);
  }
}

}  // namespace spindrift
