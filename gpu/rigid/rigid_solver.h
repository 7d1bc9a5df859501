// The rigid bodies' stages of a step. They are all solved on each rank's first device.
//
// open → rules → keys → boxes and pairs → manifolds → islands → substeps → close
#pragma once

#include "gpu/device/append_buffer.h"
#include "gpu/device/pending_tally.h"
#include "gpu/model/time_step.h"
#include "gpu/rigid/body_kernels.h"
#include "gpu/rigid/body_set.h"
#include "gpu/rigid/body_tables.h"
#include "gpu/rigid/broad_phase.h"
#include "gpu/rigid/constraints.h"

namespace spindrift {

class RigidSolver {
 public:
  // `colliders` are the first device's. All must outlive this.
  RigidSolver(const Model& model, BodySet& set, std::span<Device* const> devices,
              Transport& transport, const DeviceColliders& colliders);

  // Lays the bodies out again after births, deaths or breaks. It comes before any call below.
  absl::Status Update();
  // Brings the set's memory up to date.
  absl::Status Save();
  // The top speed of any part of a body, and its object.
  absl::StatusOr<std::pair<double, int32_t>> Fastest();
  // The longest step, up to `longest`, that their contacts allow.
  absl::StatusOr<double> LongestStep(double longest);

  // Applies the body rules and the keys, and runs the broad phase. The colliders must be placed
  // over the step, and the fields applied.
  absl::Status BeginStep(const TimeStep& step, const Machine& machine);
  // Whether BeginStep found that nothing can move. The step then takes no substeps.
  bool is_idle() const { return is_idle_; }
  double longest_substep() const { return constraints_.longest_substep(); }
  // Runs the narrow phase and builds the islands. `particle_contacts` says how many particles touch
  // each body, and is null in a scene without sorted particles.
  absl::Status BeginSubsteps(int count, In<int64_t> particle_contacts);
  void Substep(int number) { constraints_.Substep(number); }
  // Moves the bodies' particles, and appends the step's contact events, in no order.
  absl::Status EndStep(std::vector<ContactEvent>& events);

  BodyTables& tables() { return tables_; }

 private:
  // For the whole run.
  struct Fixed {
    Fixed(const Model& model, Device& device);

    Buffer<Joint> joints;
    Buffer<ContactRule> contact_rules;
    Buffer<BodyRule> body_rules;
    Buffer<int32_t> listed, is_gate;
    // The least speeds that are reported.
    Buffer<double> of_objects, of_colliders;
  };
  // An array that the host needs a copy of now and then.
  template <class T>
  struct Watched {
    explicit Watched(Device& device) : buffer(device), copy(device) {}
    void Download(size_t count) { copy.Download(buffer.data(), count); }

    Buffer<T> buffer;
    HostBuffer<T> copy;
  };

  absl::Status LayIfChanged();
  absl::Status Lay(std::span<const int32_t> alive);
  template <class T>
  absl::StatusOr<std::vector<T>> ReadColumn(int column);
  absl::Status Review(const TouchReporter& reporter, In<int64_t> particle_contacts);
  absl::Status Close();
  absl::Status AwaitClose();
  void StartHaste();
  BodyColumns columns();
  Progress progress() { return {tables_.velocities.on(0), shifts_, rotations_}; }
  JointView joint_view() {
    return {tables_.bodies.on(0), fixed_.joints, joint_memory_.buffer, joint_work_, progress()};
  }
  SleepRule sleep_rule() const;
  double seconds() const { return to_ - from_; }
  // How far a body may fall from rest in this step.
  double fall() const { return Length(model_.gravity) * seconds() * seconds(); }

  const Model& model_;
  const RigidModel& rigid_;
  BodySet& set_;
  Device& device_;
  const DeviceColliders& colliders_;
  const bool reports_;
  // Whether nothing but colliders and keys can disturb bodies that sleep.
  const bool is_quiet_;
  Fixed fixed_;
  BodyTables tables_;
  BroadPhase broad_phase_;
  Constraints constraints_;

  std::optional<BodyLayout> layout_;
  Watched<BodyState> memory_;
  Watched<JointState> joint_memory_;
  Watched<int32_t> sleep_states_;
  Watched<IslandEdge> pair_ties_, joint_ties_;
  Buffer<JointWork> joint_work_;
  Buffer<uint64_t> excluded_;
  Buffer<Twist> shifts_;
  Buffer<Quaternion<float>> rotations_;
  std::vector<Drive> host_drives_;
  Buffer<Drive> drives_;
  Buffer<int32_t> order_;
  HostBuffer<uint32_t> words_;
  AppendBuffer<ContactEvent> events_;
  // A GPU is not waited for after these. Some later wait brings them.
  PendingTally closed_, haste_;

  double from_ = 0, to_ = 0;
  int64_t steps_ = 0;
  Machine machine_ = {};
  int64_t used_manifolds_ = 0;
  // Whether the last step's contacts changed, as the next one's then may.
  bool was_rearranged_ = true;
  bool are_pairs_new_ = false;
  bool has_broken_ = false;
  bool is_saved_ = true;
  // Whether the last step changed nothing, and whether this one is left out for that.
  bool are_all_still_ = false;
  bool is_idle_ = false;
};

}  // namespace spindrift
