// An animated transform. It scales, then rotates around the pivot in x, y and z, and then
// translates.
#pragma once

#include <vector>

#include "gpu/math/affine.h"

namespace spindrift {

// Returns the rotation by these Euler angles: about x, then y, then z.
Affine Rotation(const Vec3d& degrees);

// An animated vector. It is linear between keys, and constant before the first and after the last.
struct Track {
  struct Key {
    double time;
    Vec3d value;
  };
  // There is at least one key, and keys are in ascending order of time.
  std::vector<Key> keys;

  Vec3d At(double time) const;
  // Whether the value changes at some time in (from, to).
  bool Changes(double from, double to) const;
};

struct Motion {
  Track scale = {{{0, {1, 1, 1}}}};
  Track degrees = {{{0, {0, 0, 0}}}};
  Track translation = {{{0, {0, 0, 0}}}};
  Vec3d pivot = {};
  // How far the user has dragged the shape. It is added to the translation.
  Track offset = {{{0, {0, 0, 0}}}};

  Affine At(double time) const;
  // Returns a motion that goes at constant speed from this one's pose at `from` to the pose of
  // `next` at `to`, and then follows `next`. It keeps this motion's offset, and is not valid before
  // `from`.
  Motion BlendTo(const Motion& next, double from, double to) const;
  // Moves the offset at constant speed from its value at `from` to `goal` at `to`. The offset's
  // earlier keys are discarded.
  void Drag(double from, double to, const Vec3d& goal) {
    offset = {{{from, offset.At(from)}, {to, goal}}};
  }
  bool Changes(double from, double to) const {
    return scale.Changes(from, to) || degrees.Changes(from, to) || translation.Changes(from, to) ||
           offset.Changes(from, to);
  }
};

}  // namespace spindrift
