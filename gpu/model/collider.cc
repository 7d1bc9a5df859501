#include "gpu/model/collider.h"

#include "gpu/model/tuning/collider.h"

namespace spindrift {

Collider::Collider(std::string name, Shape shape, bool container, ContactMaterial material,
                   double range)
    : name_(std::move(name)),
      shape_(std::move(shape)),
      container_(container),
      material_(material),
      range_(range) {
  Bake();
}

void Collider::Bake() {
  min_scale_ = shape_.MinScaleEver();
  const bool has_field = shape_.mesh() != nullptr && shape_.deformation() == nullptr;
  field_ = std::make_shared<const BakedField>(
      has_field ? BakeField(*shape_.mesh(), range_ / min_scale_) : BakedField{});
}

void Collider::SetMotion(Motion motion) {
  shape_.set_motion(std::move(motion));
  if (shape_.MinScaleEver() < min_scale_) Bake();
}

double Collider::MaxSpeed(double from, double to) const {
  Bounds local = shape_.bounded() ? shape_.LocalBounds() : Bounds{{}, {}};
  double deformation_speed = 0;
  if (const Deformation* deformation = shape_.deformation()) {
    const Deformation::Span span = deformation->SpanOf(from, to);
    local = deformation->Swept(span);
    deformation_speed = deformation->Travel(span) * MaxScale(shape_.PoseAt(to)) / (to - from);
  }
  if (!shape_.motion().Changes(from, to)) return deformation_speed;
  const double duration = (to - from) / kColliderSpeedChords;
  double max_chord = 0;
  Affine before = shape_.PoseAt(from).to_world;
  for (int chord = 1; chord <= kColliderSpeedChords; ++chord) {
    const Affine after = shape_.PoseAt(from + duration * chord).to_world;
    for (int corner = 0; corner < 8; ++corner) {
      max_chord =
          Max(max_chord, Length(after(local.Corner(corner)) - before(local.Corner(corner))));
    }
    before = after;
  }
  return max_chord / duration + deformation_speed;
}

}  // namespace spindrift
