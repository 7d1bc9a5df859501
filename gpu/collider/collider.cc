#include "gpu/collider/collider.h"

namespace spindrift {

Collider::Collider(std::string name, Shape shape, bool container, ContactMaterial material,
                   double reach)
    : name_(std::move(name)), shape_(std::move(shape)), container_(container), material_(material) {
  field_ = std::make_shared<const BakedField>(
      shape_.mesh() == nullptr ? BakedField{}
                               : BakeField(*shape_.mesh(), reach / shape_.LeastScaleEver()));
}

void Collider::Drag(double from, double to, const Vec3d& offset) {
  shape_.set_offset({{{from, shape_.motion().offset.At(from)}, {to, offset}}});
}

PlacedCollider Collider::Place(double from, double to) const {
  PlacedCollider placed{.primitive = shape_.primitive(),
                        .field = {.centre = field_->centre, .half_size = field_->half_size},
                        .is_mesh = shape_.mesh() != nullptr,
                        .is_container = container_,
                        .moves = shape_.motion().Changes(from, to),
                        .material = material_,
                        .start = shape_.PoseAt(from),
                        .end = shape_.PoseAt(to),
                        .inverse_duration = 1 / (to - from)};
  if (!shape_.bounded()) {
    placed.swept = {{-kFar, -kFar, -kFar}, {kFar, kFar, kFar}};
    placed.travel = placed.moves ? kFar : 0;
    return placed;
  }
  const Bounds local = shape_.LocalBounds();
  for (int corner = 0; corner < 8; ++corner) {
    const Vec3d start = placed.start.to_world(local.Corner(corner));
    const Vec3d end = placed.end.to_world(local.Corner(corner));
    placed.swept.Include(start);
    placed.swept.Include(end);
    placed.travel = Max(placed.travel, Length(end - start));
  }
  return placed;
}

double Collider::TopSpeed(double from, double to) const {
  if (!shape_.motion().Changes(from, to)) return 0;
  // Several short chords, so that a whole turn within the interval is not taken for rest.
  constexpr int kChords = 7;
  const Bounds local = shape_.bounded() ? shape_.LocalBounds() : Bounds{{}, {}};
  const double duration = (to - from) / kChords;
  double longest = 0;
  Affine before = shape_.PoseAt(from).to_world;
  for (int chord = 1; chord <= kChords; ++chord) {
    const Affine after = shape_.PoseAt(from + duration * chord).to_world;
    for (int corner = 0; corner < 8; ++corner) {
      longest = Max(longest, Length(after(local.Corner(corner)) - before(local.Corner(corner))));
    }
    before = after;
  }
  return longest / duration;
}

}  // namespace spindrift
