#include "server/scene/compile_solver.h"

#include "gpu/simulation/solver_defaults.h"
#include "server/scene/compile_shape.h"

namespace spindrift::server {

using wire::ScenePath;

absl::Status CompileSolver(const v1::Solver& solver, Model& model) {
  using Kind = SolverSettings::Kind;
  const Kind kind = solver.fluid() == v1::Solver::pbf     ? Kind::kPbf
                    : solver.fluid() == v1::Solver::wcsph ? Kind::kWcsph
                    : solver.fluid() == v1::Solver::flip  ? Kind::kFlip
                                                          : Kind::kDfsph;
  if (kind != Kind::kFlip && solver.cfl() > 1)
    return ScenePath{}.Field("solver").Field("cfl").Error(
        "must be at most 1, except for a liquid under flip");
  model.solver = {.max_density_error = solver.max_density_error(),
                  .max_iterations = solver.max_iterations(),
                  .cfl = solver.cfl(),
                  .max_step = solver.has_max_step() ? solver.max_step() : DefaultMaxStep(model),
                  .velocity_smoothing = solver.velocity_smoothing(),
                  .kind = kind,
                  .sound_speed = solver.has_sound_speed() ? solver.sound_speed()
                                                          : DefaultSoundSpeed(model, kind),
                  .substeps = solver.substeps(),
                  .iterations = solver.iterations(),
                  .sleep = solver.sleep()};
  if (!FitsPassLimit(model)) {
    return ScenePath{}.Field("solver").Error(
        "needs over 100000 passes a frame at this speed of sound; lower sound_speed, or raise "
        "spacing or fps");
  }
  if (FitsStepLimit(model)) return absl::OkStatus();
  if (solver.has_max_step())
    return ScenePath{}
        .Field("solver")
        .Field("max_step")
        .Error("needs over 10000 steps a frame; raise it, or raise fps");
  return ScenePath{}.Field("fps").Error(
      "needs over 10000 steps a frame at this spacing, gravity, surface tension and time_scale; "
      "raise fps or spacing, or lower the others");
}

}  // namespace spindrift::server
