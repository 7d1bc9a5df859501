#pragma once

#include <optional>

#include "gpu/model/tuning/contact.h"
#include "gpu/particles/schema.h"

namespace spindrift {

struct SolidAttributes {
  struct Memory {
    Attribute<int32_t> key;
    Attribute<Vec3f> spring;
    Attribute<float> slack;
  };
  // State that no device's particles carry; see StructureInstances.
  struct OnHost {
    // Its number in its structure, and the links that have torn from it.
    Attribute<int32_t> vertex, torn;
    // Where there are bodies or quads: a ClusterState, or a quarter of a QuadContactHistory.
    std::vector<Attribute<int32_t>> kept;
  };
  static constexpr int kKeptWords = 10;

  SolidAttributes(Schema& schema, bool has_liquid, bool keeps, bool has_rigid_bodies)
      : home(schema.Declare<int32_t>("solid.home", Role::kScratch)),
        pairs(schema.Declare<int32_t>("solid.pairs", Role::kScratch)),
        walls(schema.Declare<int32_t>("solid.walls", Role::kScratch)),
        inverse_mass(schema.Declare<float>("solid.inverse_mass", Role::kScratch)),
        lead(schema.Declare<float>("solid.lead", Role::kScratch)),
        moving(schema.Declare<Vec3f>("solid.moving", Role::kScratch)),
        predicted(schema.Declare<Vec3f>("solid.predicted", Role::kScratch)),
        on_host{schema.Declare<int32_t>("solid.vertex", Role::kPrivateState),
                schema.Declare<int32_t>("solid.torn", Role::kPrivateState)} {
    if (has_liquid) support = schema.Declare<Vec3f>("solid.support", Role::kPrivateState);
    if (has_rigid_bodies) pressed = schema.Declare<Vec3f>("solid.pressed", Role::kScratch);
    for (int i = 0; i < kContactHistorySize; ++i) {
      const std::string name = "solid.contact" + std::to_string(i);
      memory[i] = {schema.Declare<int32_t>(name + ".key", Role::kPrivateState),
                   schema.Declare<Vec3f>(name + ".spring", Role::kPrivateState),
                   schema.Declare<float>(name + ".slack", Role::kPrivateState)};
    }
    for (int i = 0; keeps && i < kKeptWords; ++i)
      on_host.kept.push_back(
          schema.Declare<int32_t>("solid.kept" + std::to_string(i), Role::kPrivateState));
  }

  void RetireHostsFrom(Schema& schema) const {
    for (const Attribute<int32_t> word : {on_host.vertex, on_host.torn}) schema.Retire(word);
    for (const Attribute<int32_t> word : on_host.kept) schema.Retire(word);
  }
  // For plain particles.
  void RetireFrom(Schema& schema) const {
    RetireHostsFrom(schema);
    if (support) schema.Retire(*support);
    for (const auto& [key, spring, slack] : memory) {
      schema.Retire(key);
      schema.Retire(spring);
      schema.Retire(slack);
    }
  }

  // Its slot among the vertices, or -1 for a grain or a liquid.
  Attribute<int32_t> home;
  // How many contacts it has in this step.
  Attribute<int32_t> pairs, walls;
  // Negative for a liquid that touches no solid, which the substeps leave alone.
  Attribute<float> inverse_mass;
  Attribute<float> lead;
  // Its velocity over the last substep, and that for the next before the constraints.
  Attribute<Vec3f> moving, predicted;
  OnHost on_host;
  // A liquid's mean acceleration by its contacts over the last step.
  std::optional<Attribute<Vec3f>> support;
  // The force from rigid bodies in this substep.
  std::optional<Attribute<Vec3f>> pressed;
  Memory memory[kContactHistorySize];
};

}  // namespace spindrift
