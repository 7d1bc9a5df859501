// The particle attributes of a scene that has grains, cloth, strands, quads or shape-matched
// bodies.
#pragma once

#include <optional>

#include "gpu/model/tuning/contact.h"
#include "gpu/particles/schema.h"

namespace spindrift {

// The `vertex_slot` of a particle that is in no structure.
inline constexpr int32_t kNoVertexSlot = -1;
// The `inverse_mass` of a liquid particle that touches no solid, which the substeps skip.
inline constexpr float kInactiveInverseMass = -1;

struct SolidAttributes {
  // One entry of a particle's contact history.
  struct HistoryEntry {
    Attribute<int32_t> key;
    Attribute<Vec3f> spring;
    Attribute<float> slack;
  };
  // State that exists only in host copies of the particles; see StructureInstances.
  struct OnHost {
    // The particle's index in its structure, and a bit for each of its links that has torn.
    Attribute<int32_t> vertex, torn;
    // The words of a ClusterState, or of a quarter of a QuadContactHistory. It is empty in a scene
    // without shape-matched bodies or quads.
    std::vector<Attribute<int32_t>> state_words;
  };
  static constexpr int kStateWords = 10;

  SolidAttributes(Schema& schema, bool has_liquid, bool has_state_words, bool has_rigid_bodies)
      : vertex_slot(schema.Declare<int32_t>("solid.vertex_slot", Role::kScratch)),
        pairs(schema.Declare<int32_t>("solid.pairs", Role::kScratch)),
        walls(schema.Declare<int32_t>("solid.walls", Role::kScratch)),
        inverse_mass(schema.Declare<float>("solid.inverse_mass", Role::kScratch)),
        damping_time(schema.Declare<float>("solid.damping_time", Role::kScratch)),
        substep_velocity(schema.Declare<Vec3f>("solid.velocity_in_substep", Role::kScratch)),
        predicted(schema.Declare<Vec3f>("solid.predicted", Role::kScratch)),
        on_host{schema.Declare<int32_t>("solid.vertex", Role::kPrivateState),
                schema.Declare<int32_t>("solid.torn", Role::kPrivateState)} {
    if (has_liquid) support = schema.Declare<Vec3f>("solid.support", Role::kPrivateState);
    if (has_rigid_bodies) body_force = schema.Declare<Vec3f>("solid.body_force", Role::kScratch);
    for (int i = 0; i < kContactHistorySize; ++i) {
      const std::string name = "solid.contact" + std::to_string(i);
      history[i] = {schema.Declare<int32_t>(name + ".key", Role::kPrivateState),
                    schema.Declare<Vec3f>(name + ".spring", Role::kPrivateState),
                    schema.Declare<float>(name + ".slack", Role::kPrivateState)};
    }
    // Checkpoints store the state words under the name "solid.kept", so it cannot change.
    for (int i = 0; has_state_words && i < kStateWords; ++i)
      on_host.state_words.push_back(
          schema.Declare<int32_t>("solid.kept" + std::to_string(i), Role::kPrivateState));
  }

  // Removes the host-only attributes from the schema of a set that lives on devices.
  void RetireHostOnlyFrom(Schema& schema) const {
    for (const Attribute<int32_t> word : {on_host.vertex, on_host.torn}) schema.Retire(word);
    for (const Attribute<int32_t> word : on_host.state_words) schema.Retire(word);
  }
  // Removes all the persistent attributes, for a set of plain particles or of rigid bodies.
  void RetireFrom(Schema& schema) const {
    RetireHostOnlyFrom(schema);
    if (support) schema.Retire(*support);
    for (const auto& [key, spring, slack] : history) {
      schema.Retire(key);
      schema.Retire(spring);
      schema.Retire(slack);
    }
  }

  // The particle's slot in the VertexView, or kNoVertexSlot for a grain or a liquid.
  Attribute<int32_t> vertex_slot;
  // The number of its contacts in this step, with other particles and with colliders.
  Attribute<int32_t> pairs, walls;
  // In 1/kg, or kInactiveInverseMass.
  Attribute<float> inverse_mass;
  // A copy of Material::damping_time, which can be loaded in SIMD lanes.
  Attribute<float> damping_time;
  // The velocity over the last substep, and that predicted for the next before its constraints are
  // projected.
  Attribute<Vec3f> substep_velocity, predicted;
  OnHost on_host;
  // A liquid particle's mean acceleration by its contacts over the last step.
  std::optional<Attribute<Vec3f>> support;
  // The force from rigid bodies in this substep.
  std::optional<Attribute<Vec3f>> body_force;
  HistoryEntry history[kContactHistorySize];
};

}  // namespace spindrift
