// Solves a step's contacts and joints by sequential impulses with soft constraints in small
// substeps. The method is known as soft step, or TGS soft (Catto 2011 and 2024).
//
// Each substep is warm started with the last one's impulses, and then sweeps the colours twice. The
// first sweep corrects errors of position as a stiff spring would. The second, after the bodies
// have moved, relaxes: it removes the velocity that the correction added. The length of a substep
// follows from the bodies' sizes and masses.
#pragma once

#include "gpu/device/buffer.h"
#include "gpu/model/model.h"
#include "gpu/rigid/graph.h"
#include "gpu/rigid/joint_kernels.h"
#include "gpu/rigid/pre_solve_kernel.h"

namespace spindrift {

class ConstraintSolver {
 public:
  // The inputs of one step.
  struct Step {
    BodyView view;
    JointView joints;
    Out<Manifold> manifolds;
    BodyContactReporter reporter;
    // The number of steps since the start of the scene.
    int64_t number;
    int substeps;
  };

  // The arguments must outlive this object.
  ConstraintSolver(const Model& model, Device& device);

  // Builds the islands and the colours, which hold until the next call. The arguments are as in
  // BodyGraph::Build.
  void BuildGraph(std::span<const int32_t> sleep_states, std::span<const IslandEdge> pairs,
                  std::span<const IslandEdge> joints);
  In<int32_t> activity() const { return activity_; }

  double longest_substep() const { return longest_substep_; }

  // The stages of a step, in order. They leave the bodies' motion in the SolverState of
  // `step.joints`.
  void Prepare(const Step& step);
  void Substep(int number);
  void Finish();

 private:
  void Sweep(const SolverPass& pass);
  float substep() const { return static_cast<float>(step_.reporter.seconds / step_.substeps); }
  Domain rows() const { return {0, graph_.contacts().starts.back()}; }

  const Model& model_;
  Device& device_;
  double longest_substep_;
  bool has_restitution_ = false;
  Step step_ = {};
  BodyGraph graph_;
  Buffer<int32_t> activity_;
  Buffer<Constraint> contacts_, joints_;
  Buffer<float> rows_;
};

}  // namespace spindrift
