#include "server/scene/compile_whitewater.h"

#include "status_macros.h"

namespace spindrift::server {

absl::StatusOr<WhitewaterSource> CompileWhitewater(const SceneIndex& index,
                                                   const v1::Whitewater& source,
                                                   const wire::ScenePath& path) {
  const v1::Scene& scene = index.scene();
  WhitewaterSource result{
      .name = path.named,
      .aeration = {static_cast<float>(source.trapped_air()), static_cast<float>(source.crests()),
                   static_cast<float>(source.least_speed())},
      .lifetime = source.lifetime(),
      .lifetime_variance =
          source.has_lifetime_variance() ? source.lifetime_variance() : source.lifetime() / 2,
      .rise = source.rise(),
      .drag = source.drag()};
  if (result.lifetime_variance > result.lifetime) {
    return path.Field("lifetime_variance").Error("needs a lifetime that is at least as long");
  }
  ASSIGN_OR_RETURN(result.object, index.FindObject(source.into(), path.Field("into")));
  if (!scene.objects(result.object).has_particles()) {
    return path.Field("into").Error("must name an object with \"particles\"");
  }
  for (const v1::Whitewater& earlier : scene.whitewater()) {
    if (&earlier == &source) break;
    if (earlier.into() == source.into())
      return path.Field("into").Error("is taken; each whitewater needs an object of its own");
  }
  for (const v1::Object& object : scene.objects()) {
    result.is_source.push_back(object.has_fluid() && source.from().empty() ? 1 : 0);
  }
  for (const std::string& name : source.from()) {
    ASSIGN_OR_RETURN(const int32_t object, index.FindObject(name, path.Field("from")));
    if (!scene.objects(object).has_fluid())
      return path.Field("from").Error("names \"" + name + "\", which is no liquid");
    result.is_source[object] = 1;
  }
  if (std::ranges::count(result.is_source, 1) == 0)
    return path.Error("needs a liquid in the scene");
  return result;
}

}  // namespace spindrift::server
