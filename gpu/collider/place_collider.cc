#include "gpu/collider/place_collider.h"

namespace spindrift {

PlacedCollider PlaceCollider(const Collider& collider, double from, double to) {
  const Shape& shape = collider.shape();
  PlacedCollider placed{
      .primitive = shape.primitive(),
      .field = {.centre = collider.field().centre, .half_size = collider.field().half_size},
      .is_mesh = shape.mesh() != nullptr,
      .is_container = collider.container(),
      .moves = shape.motion().Changes(from, to),
      .material = collider.material(),
      .response = collider.response(),
      .start = shape.PoseAt(from),
      .end = shape.PoseAt(to),
      .inverse_duration = 1 / (to - from)};
  if (!shape.bounded()) {
    placed.swept = {{-kFar, -kFar, -kFar}, {kFar, kFar, kFar}};
    placed.travel = placed.moves ? kFar : 0;
    return placed;
  }
  Bounds local = shape.LocalBounds();
  if (const Deformation* deformation = shape.deformation()) {
    const Deformation::Span span = deformation->SpanOf(from, to);
    local = deformation->Swept(span);
    placed.field.bvh.fraction = span.from;
    placed.end_fraction = span.to;
    placed.max_displacement = deformation->Travel(span);
    placed.moves = placed.moves || placed.max_displacement > 0;
  }
  for (int corner = 0; corner < 8; ++corner) {
    const Vec3d start = placed.start.to_world(local.Corner(corner));
    const Vec3d end = placed.end.to_world(local.Corner(corner));
    placed.swept.Include(start);
    placed.swept.Include(end);
    placed.travel = Max(placed.travel, Length(end - start));
  }
  placed.travel += placed.max_displacement * MaxScale(placed.end);
  return placed;
}

}  // namespace spindrift
