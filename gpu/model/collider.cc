#include "gpu/model/collider.h"

namespace spindrift {
Collider::Collider(std::string name, Shape shape, bool container, ContactMaterial material,
                   double reach)
    : name_(std::move(name)),
      shape_(std::move(shape)),
      container_(container),
      material_(material),
      reach_(reach) {
  Bake();
}

void Collider::Bake() {
  min_scale_ = shape_.MinScaleEver();
  const bool has_field = shape_.mesh() != nullptr && shape_.deformation() == nullptr;
  field_ = std::make_shared<const BakedField>(
      has_field ? BakeField(*shape_.mesh(), reach_ / min_scale_) : BakedField{});
}

void Collider::SetMotion(Motion motion) {
  shape_.set_motion(std::move(motion));
  if (shape_.MinScaleEver() < min_scale_) Bake();
}

double Collider::TopSpeed(double from, double to) const {
  Bounds local = shape_.bounded() ? shape_.LocalBounds() : Bounds{{}, {}};
  double own_speed = 0;
  if (const Deformation* deformation = shape_.deformation()) {
    const Deformation::Span span = deformation->SpanOf(from, to);
    local = deformation->Swept(span);
    own_speed = deformation->Travel(span) * MaxScale(shape_.PoseAt(to)) / (to - from);
  }
  if (!shape_.motion().Changes(from, to)) return own_speed;
  // Several short chords, so that a whole turn within the interval is not taken for rest.
  constexpr int kChords = 7;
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
  return longest / duration + own_speed;
}

}  // namespace spindrift
