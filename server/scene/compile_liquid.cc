#include "server/scene/compile_liquid.h"

#include "gpu/device/interrupt.h"
#include "gpu/model/rigid/principal_box.h"
#include "gpu/model/tuning/immersion.h"

namespace spindrift::server {

void CompileLiquid(const v1::Scene& scene, RigidModel* rigid, Model& model) {
  if (!model.HasLiquid()) return;
  const v1::Solver::Fluid solver = scene.solver().fluid();
  if (solver == v1::Solver::dfsph && !model.lattice) model.lattice.emplace(model.schema);

  bool immerses = false;
  for (Object& object : model.objects) {
    Material& material = object.material;
    // A strand in a planar scene divides the liquid, as a cloth does, and so keeps its contacts.
    if ((material.kind == Material::Kind::kStrands && !model.is_planar) ||
        (material.kind == Material::Kind::kGrains && solver == v1::Solver::flip)) {
      material.ignores |= Material::kLiquidBit;
      immerses = true;
    }
  }
  const bool has_floats = solver == v1::Solver::flip && !model.is_planar;
  const double cell = model.scale.cell();
  double density = kFar;
  for (const v1::Object& object : scene.objects()) {
    if (object.has_fluid()) density = Min(density, object.fluid().density());
  }
  for (size_t i = 0; rigid != nullptr && i < rigid->library.shapes.size(); ++i) {
    PollInterrupt();
    BodyShape& shape = rigid->library.shapes[i];
    const double width = PrincipalBoxOf(rigid->library, shape).width / scene.spacing();
    // An edit may change a density, but not the schema.
    if (width >= (has_floats ? kSmallFloatSpacings : kSmallBodySpacings)) continue;
    immerses = true;
    shape.is_small =
        width < kSmallBodySpacings || shape.mass < density * Min(shape.volume, cell * cell * cell)
            ? 1
            : 0;
  }
  if (immerses) model.immersion.emplace(model.schema);
}

}  // namespace spindrift::server
