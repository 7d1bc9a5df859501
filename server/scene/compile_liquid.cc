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
  for (size_t i = 0; rigid != nullptr && i < rigid->library.shapes.size(); ++i) {
    PollInterrupt();
    BodyShape& shape = rigid->library.shapes[i];
    if (PrincipalBoxOf(rigid->library, shape).width >= kSmallBodySpacings * scene.spacing())
      continue;
    shape.is_small = 1;
    immerses = true;
  }
  if (immerses) model.immersion.emplace(model.schema);
}

}  // namespace spindrift::server
