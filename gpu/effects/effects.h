// The stages of a step that emitters, fields and rules add, and the whole step of plain particles.
#pragma once

#include <deque>
#include <functional>

#include "gpu/collider/device_colliders.h"
#include "gpu/effects/flock.h"
#include "gpu/effects/fly_kernel.h"
#include "gpu/effects/plain_set.h"
#include "gpu/rigid/body_set.h"
#include "gpu/solid/pieces.h"

namespace spindrift {

// Asked before the particles grow to this many. An error stops the simulation.
using MakeRoom = std::function<absl::Status(int64_t particles)>;

class Effects {
 public:
  struct Sets {
    PartitionedSet& sorted;
    PlainSet& plain;
    BodySet& bodies;
    Pieces& pieces;
    int64_t& next_id;
    const MakeRoom& make_room;
    // Each step's are added in order, on the first rank.
    std::vector<ContactEvent>& contacts;
    // Called while the sorted set's dead are marked. It may mark more.
    std::function<absl::Status()> mourn;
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

  // The stages of a step, in order. The last two need colliders placed over the step, and the last
  // leaves the sorted set in need of new neighbours.
  void Begin(const Interval& step);
  absl::Status SteerFlocks();
  // The rigid bodies too.
  absl::Status PushSorted();
  void TouchSorted();
  absl::Status Advance();

  // For expressions on the rigid bodies, at the middle of this step.
  Machine MachineOfBodies() const {
    return ViewOf(sets_.bodies.share(), (step_.from + step_.to) / 2).machine;
  }

  // For more particles. An error names `maker`, and ends with `advice`.
  absl::Status MakeRoomFor(int64_t count, const std::string& maker, const char* advice) const;
  // Gives ids to some particles of one object, adds them, and runs their birth rules: all but those
  // for the attributes that start at the `given` planes.
  absl::Status Admit(HostParticles& born, std::span<const int> given);

 private:
  struct OnDevice {
    OnDevice(Device& device, const EffectsModel& effects, const std::vector<Ball>& all_balls);

    Buffer<Instruction> code;
    Buffer<int32_t> listed_objects;
    Buffer<Ball> balls;
    Buffer<Field> fields;
    std::vector<DeviceMesh> meshes;
    Buffer<Solid> solids;
    Harvest<ContactEvent> contacts;
  };

  Shares AllShares() const;
  EffectView ViewOf(const Share& share, double time) const;
  FieldList FieldsOn(const Share& share) const;
  absl::Status Emit(const Emitter& emitter);
  // Writes one particle of `born_`, or a whole piece from there on. Returns whether it is in the
  // world.
  bool Bear(const Emitter& emitter, const Birth& birth, int64_t first);
  // As Admit, without waiting. Returns where they are.
  std::vector<Share> AddParticles(HostParticles& born, std::span<const int> given);
  void Move(const Share& share);
  void Turn(const Share& share);
  // The rules are numbered from `first_number`, for faults.
  void RunRules(const std::vector<Staged<Rule>>& rules, int32_t first_number, const Share& share,
                std::span<const int> given = {});
  // These go before and after a launch that may report contacts.
  ContactReporter OpenContacts(const Share& share);
  absl::Status SortContacts();
  // Waits for the kernels, reports a fault, and removes the dead where that is due.
  absl::Status Collect();

  const Model& model_;
  const EffectsModel& effects_;
  Sets sets_;
  const std::vector<DeviceColliders>& colliders_;
  const bool reports_;
  std::deque<OnDevice> on_devices_;
  Flock flock_;
  std::vector<Field> placed_fields_;
  HostParticles born_;
  Interval step_ = {};
  // How many contacts there were before this step.
  size_t earlier_contacts_ = 0;
};

}  // namespace spindrift
