#include "gpu/geometry/motion.h"

#include <algorithm>

#include "gpu/math/angle.h"

namespace spindrift {

Affine Rotation(const Vec3d& degrees) {
  const auto [sx, cx] = SinCosDegrees(degrees.x);
  const auto [sy, cy] = SinCosDegrees(degrees.y);
  const auto [sz, cz] = SinCosDegrees(degrees.z);
  const Affine about_x{{1, 0, 0}, {0, cx, sx}, {0, -sx, cx}};
  const Affine about_y{{cy, 0, -sy}, {0, 1, 0}, {sy, 0, cy}};
  const Affine about_z{{cz, sz, 0}, {-sz, cz, 0}, {0, 0, 1}};
  return about_z.After(about_y.After(about_x));
}

Vec3d Track::At(double time) const {
  const auto next = std::ranges::upper_bound(keys, time, {}, &Key::time);
  if (next == keys.begin()) return keys.front().value;
  if (next == keys.end()) return keys.back().value;
  const Key& last = *(next - 1);
  return last.value + (next->value - last.value) * ((time - last.time) / (next->time - last.time));
}

bool Track::Changes(double from, double to) const {
  const Vec3d start = At(from);
  auto key = std::ranges::upper_bound(keys, from, {}, &Key::time);
  for (; key != keys.end() && key->time < to; ++key) {
    if (!(key->value == start)) return true;
  }
  return !(At(to) == start);
}

Motion Motion::BlendTo(const Motion& next, double from, double to) const {
  const auto join = [&](const Vec3d& now, const Track& track) {
    Track joined = {{{from, now}, {to, track.At(to)}}};
    std::ranges::copy_if(track.keys, std::back_inserter(joined.keys),
                         [&](const Track::Key& key) { return key.time > to; });
    return joined;
  };
  // The translation makes up for a change of pivot, so that the shape does not jump.
  const Vec3d pivot_change = pivot - next.pivot;
  const Vec3d start_translation =
      translation.At(from) + (pivot_change - Rotation(degrees.At(from)).Linear(pivot_change));
  return {join(scale.At(from), next.scale), join(degrees.At(from), next.degrees),
          join(start_translation, next.translation), next.pivot, offset};
}

Affine Motion::At(double time) const {
  const Vec3d factors = scale.At(time);
  Affine placed = Rotation(degrees.At(time));
  placed.offset = translation.At(time) + (pivot - placed.Linear(pivot)) + offset.At(time);
  return placed.After({{factors.x, 0, 0}, {0, factors.y, 0}, {0, 0, factors.z}});
}

}  // namespace spindrift
