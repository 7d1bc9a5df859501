// The rigid body solver's stages of a step. All the bodies are solved on each rank's first device.
//
// A step loads the bodies, applies the body rules and the kinematic drives, runs the broad and the
// narrow phase, builds the islands, takes the substeps (see constraints.h), and writes the result
// back to the bodies' particles.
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
  // `colliders` are the first device's. The arguments must outlive this object.
  RigidSolver(const Model& model, BodySet& set, std::span<Device* const> devices,
              Transport& transport, const DeviceColliders& colliders);

  // Rebuilds the layout after births, deaths or broken joints. Call it before any of the methods
  // below.
  absl::Status Update();
  // Copies the solver's state to BodySet::state.
  absl::Status Save();
  struct NearBodies {
    int64_t count;
    // The top speed of any of their points, which is zero if there are none, and its object.
    double speed;
    int32_t fastest;
  };
  // Finds the bodies that can reach the box `near` within `seconds`.
  absl::StatusOr<NearBodies> FindNear(const Bounds& near, double seconds);
  // Returns the longest step, up to `longest`, that the bodies' contacts and joints allow.
  absl::StatusOr<double> LongestStep(double longest);
  // The same for only the bodies that can reach the box `near` in that time.
  absl::StatusOr<double> LongestStepNear(const Bounds& near, double longest);

  // Applies the body rules and the kinematic drives, and runs the broad phase. The colliders must
  // be placed over the step, and the fields applied.
  absl::Status BeginStep(const TimeStep& step, const Machine& machine);
  // Whether BeginStep found that nothing can move. The step then takes no substeps.
  bool is_idle() const { return is_idle_; }
  // Narrows the step that BeginStep began to its next part, over which the colliders must be
  // placed. Each part has its own substeps and EndStep, and UpdateJoints comes between two.
  absl::Status BeginInnerStep(const TimeStep& part);
  // The same as Update, but the bodies that have died stay, so that none changes its index.
  absl::Status UpdateJoints();
  double longest_substep() const { return constraints_.longest_substep(); }
  // Runs the narrow phase and builds the islands. `particle_contacts` says how many particles touch
  // each body, and is null in a scene without sorted particles.
  absl::Status BeginSubsteps(int count, In<int64_t> particle_contacts);
  void Substep(int number) { constraints_.Substep(number); }
  // Moves the bodies' particles, and appends the step's contact events, in no order.
  absl::Status EndStep(std::vector<ContactEvent>& events);

  BodyTables& tables() { return tables_; }
  BodyColumns columns();
  // On the first device. Clearing a body's `rest_seconds` keeps it from falling asleep.
  Out<BodyState> body_states() { return body_states_.buffer; }

 private:
  // The device's tables that stay the same for the whole run.
  struct ConstantTables {
    ConstantTables(const Model& model, Device& device);

    Buffer<Joint> joints;
    Buffer<ContactRule> contact_rules;
    Buffer<BodyRule> body_rules;
    Buffer<int32_t> rule_targets, is_passable;
    // See BodyContactReporter.
    Buffer<double> min_object_speeds, min_collider_speeds;
  };
  // A device array of which the host sometimes needs a copy.
  template <class T>
  struct ReadbackBuffer {
    explicit ReadbackBuffer(Device& device) : buffer(device), copy(device) {}
    void Download(size_t count) { copy.Download(buffer.data(), count); }

    Buffer<T> buffer;
    HostBuffer<T> copy;
  };

  absl::Status RebuildLayoutIfChanged();
  absl::Status RebuildLayout(std::span<const int32_t> alive);
  template <class T>
  absl::StatusOr<std::vector<T>> ReadColumn(int column);
  // Runs the motors and the contact rules, and rebuilds the constraint graph if an edge or a sleep
  // state has changed.
  absl::Status PreSolve(const BodyContactReporter& reporter, In<int64_t> particle_contacts);
  absl::Status Finalize();
  absl::Status AwaitFinalize();
  void StartStepRateTally();
  BodiesInReach InReachOf(const Bounds& near, double seconds);
  void Load(Attribute<Vec3f> start_velocity, bool goes_on);
  SolverState solver_state() { return {tables_.velocities.on(0), displacements_, rotations_}; }
  JointView joint_view() {
    return {tables_.bodies.on(0), constants_.joints, joint_states_.buffer, joint_step_data_,
            solver_state()};
  }
  SleepSettings sleep_settings() const;
  double seconds() const { return to_ - from_; }
  // An upper bound on how far a body falls from rest in this step.
  double max_fall() const { return Length(model_.gravity) * seconds() * seconds(); }

  const Model& model_;
  const RigidModel& rigid_;
  BodySet& set_;
  Device& device_;
  const DeviceColliders& colliders_;
  const bool reports_;
  // Whether only colliders and kinematic bodies can wake a sleeping body, so that steps may be
  // skipped.
  const bool can_idle_;
  ConstantTables constants_;
  BodyTables tables_;
  BroadPhase broad_phase_;
  ConstraintSolver constraints_;

  std::optional<BodyLayout> layout_;
  ReadbackBuffer<BodyState> body_states_;
  ReadbackBuffer<JointState> joint_states_;
  ReadbackBuffer<int32_t> sleep_states_;
  ReadbackBuffer<IslandEdge> pair_edges_, joint_edges_;
  Buffer<JointStepData> joint_step_data_;
  Buffer<uint64_t> excluded_;
  Buffer<Twist> displacements_;
  Buffer<Quaternion<float>> rotations_;
  std::vector<KinematicDrive> host_drives_;
  Buffer<KinematicDrive> drives_;
  Buffer<int32_t> order_;
  HostBuffer<uint32_t> words_;
  AppendBuffer<ContactEvent> events_;
  // The host does not wait for a GPU after the launches that give these tallies. They arrive with
  // some later wait.
  PendingTally finalize_tally_, step_rate_tally_;

  double from_ = 0, to_ = 0;
  int64_t steps_ = 0;
  Machine machine_ = {};
  int64_t used_manifolds_ = 0;
  // Whether the constraint graph changed in the last step, which makes a change in the next one
  // likely.
  bool has_graph_changed_ = true;
  bool are_pairs_new_ = false;
  bool has_broken_ = false;
  bool is_saved_ = true;
  // Whether the last step moved no body, and whether this step is skipped for that reason.
  bool are_all_still_ = false;
  bool is_idle_ = false;
};

}  // namespace spindrift
