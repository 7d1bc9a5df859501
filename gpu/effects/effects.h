// The stages of a step that emitters, fields and rules add, and the whole step of plain particles.
#pragma once

#include <functional>

#include "gpu/collider/device_colliders.h"
#include "gpu/effects/fly_kernel.h"
#include "gpu/effects/plain_set.h"
#include "gpu/model/model.h"

namespace spindrift {

// Asked before the particles grow to this many. An error stops the simulation.
using MakeRoom = std::function<absl::Status(int64_t particles)>;

class Effects {
 public:
  struct Sets {
    PartitionedSet& liquid;
    PlainSet& plain;
    int64_t& next_id;
    const MakeRoom& make_room;
  };

  struct Interval {
    double from, to;
    // Since the start of the scene.
    int64_t steps;
  };

  // `colliders` has one entry for each device. All must outlive this.
  Effects(const Model& model, Sets sets, std::span<Device* const> devices,
          const std::vector<DeviceColliders>& colliders);

  // Runs the birth rules on particles that have just been seeded.
  absl::Status GreetSeeds(double time);

  // The stages of a step, in order. The last needs colliders placed over the step, and leaves the
  // liquid in need of new neighbours.
  void Begin(const Interval& step);
  absl::Status PushLiquid();
  absl::Status Advance();

 private:
  struct OnDevice {
    Buffer<Instruction> code;
    Buffer<int32_t> listed_objects;
    Buffer<Ball> balls;
    Buffer<Field> fields;
  };

  // Some of one partition's particles.
  struct Share {
    ParticleSet& particles;
    int device_number;
    bool is_liquid;
    Domain domain;
  };

  std::vector<Share> AllShares() const;
  EffectView ViewOf(const Share& share, double time) const;
  FieldList FieldsOn(const Share& share) const;
  absl::Status Emit();
  void AddParticles(const HostParticles& born, bool is_liquid);
  void Move(const Share& share);
  // The rules are numbered from `first_number`, for faults.
  void RunRules(const std::vector<Staged<Rule>>& rules, int32_t first_number, const Share& share);
  // Waits for the kernels, reports a fault, and removes the dead where that is due.
  absl::Status Collect();

  const Model& model_;
  const EffectsModel& effects_;
  Sets sets_;
  const std::vector<DeviceColliders>& colliders_;
  std::vector<OnDevice> on_devices_;
  std::vector<Field> placed_fields_;
  HostParticles born_;
  Interval step_ = {};
};

}  // namespace spindrift
