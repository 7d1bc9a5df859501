// Solves a step's contacts and joints by sequential impulses in small substeps (Catto 2011 and
// 2024).
//
// Each substep starts from the last one's impulses, and then sweeps the colours twice: once to mend
// errors of position as a stiff spring would, and once, after the bodies have moved, to take back
// the speed that this gave them. The substep follows from the bodies' sizes and masses.
#pragma once

#include "gpu/device/buffer.h"
#include "gpu/model/model.h"
#include "gpu/rigid/graph.h"
#include "gpu/rigid/joint_kernels.h"
#include "gpu/rigid/review_kernel.h"

namespace spindrift {

class Constraints {
 public:
  // What one step works on.
  struct Step {
    BodyView view;
    JointView joints;
    Out<Manifold> manifolds;
    TouchReporter reporter;
    // Since the start of the scene.
    int64_t number;
    int substeps;
  };

  // Both must outlive this.
  Constraints(const Model& model, Device& device);

  // For the steps from here on. The spans are as in BodyGraph::Build.
  void Arrange(std::span<const int32_t> sleep_states, std::span<const IslandEdge> pairs,
               std::span<const IslandEdge> joints);
  In<int32_t> activity() const { return activity_; }

  double longest_substep() const { return longest_substep_; }

  // The stages of a step. They leave the bodies' motion in the joints' Progress.
  void Open(const Step& step);
  void Substep(int number);
  void Close();

 private:
  void Sweep(const Pass& pass);
  float substep() const { return static_cast<float>(step_.reporter.seconds / step_.substeps); }
  Domain rows() const { return {0, graph_.contacts().starts.back()}; }

  const Model& model_;
  Device& device_;
  double longest_substep_;
  bool bounces_ = false;
  Step step_ = {};
  BodyGraph graph_;
  Buffer<int32_t> activity_;
  Buffer<Constraint> contacts_, joints_;
  Buffer<float> rows_;
};

}  // namespace spindrift
