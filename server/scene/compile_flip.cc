#include "server/scene/compile_flip.h"

#include <absl/strings/str_cat.h>

#include "gpu/model/tuning/flip.h"
#include "proto/scene/scene_error.h"
#include "proto/scene/solver_choice.h"

namespace spindrift::server {

bool UsesFlip(const v1::Scene& scene) {
  return scene.solver().fluid() == v1::Solver::flip && wire::HasLiquid(scene);
}

absl::Status CompileLayers(const v1::Scene& scene, Model& model) {
  // The first liquid of each layer.
  std::vector<const Object*> firsts;
  for (int i = 0; i < scene.objects_size(); ++i) {
    Object& object = model.objects[i];
    if (!object.is_liquid()) continue;
    object.material.is_on_grid = true;
    const auto first =
        std::ranges::find_if(firsts, [&](const Object* other) { return !object.Ignores(*other); });
    object.layer = static_cast<int32_t>(first - firsts.begin());
    if (first == firsts.end()) {
      firsts.push_back(&object);
      continue;
    }
    // One pressure moves all the liquids of a layer, so they must meet the same things.
    for (const Object& other : model.objects) {
      if (other.plain || object.Ignores(other) == (*first)->Ignores(other)) continue;
      return wire::ScenePath{}
          .Field("objects")
          .Element(i, object.name)
          .Error(absl::StrCat("meets \"", (*first)->name, "\", but only one of the two ignores \"",
                              other.name,
                              "\"; under flip, liquids that meet must ignore the same objects, so "
                              "give them one group, or set solver.fluid to dfsph"));
    }
  }
  return absl::OkStatus();
}

void DeclareFlipAttributes(const v1::Scene& scene, Model& model) {
  const bool is_affine = std::ranges::any_of(scene.objects(), [&](const v1::Object& object) {
    const v1::Fluid& fluid = object.fluid();
    return fluid.has_shear_thinning() ||
           IsThick(fluid.viscosity() / fluid.density(), scene.spacing());
  });
  model.fluid.OmitSphFrom(model.schema, /*keeps_wall_fraction=*/!scene.whitewater().empty());
  model.flip.emplace(model.schema, is_affine, !scene.fields().empty(),
                     std::ranges::any_of(model.objects, &Object::is_rigid_body));
}

}  // namespace spindrift::server
