// A transform over time: scale, then rotation about the pivot in x, y and z, then translation.
#pragma once

#include <vector>

#include "gpu/math/affine.h"

namespace spindrift {

// About x, then y, then z.
Affine Rotation(const Vec3d& degrees);

// Linear between keys, and held before the first and after the last.
struct Track {
  struct Key {
    double time;
    Vec3d value;
  };
  // At least one, in ascending time.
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
  // Added to the translation: how far the shape has been dragged.
  Track offset = {{{0, {0, 0, 0}}}};

  Affine At(double time) const;
  // Goes at an even speed from where it is at `from` to where `next` is at `to`, and follows that
  // from there. It keeps its offset, and forgets what was before `from`.
  Motion Towards(const Motion& next, double from, double to) const;
  // From `from` to `to`, the offset goes at an even speed from what it is to `goal`. It forgets
  // what was before `from`.
  void Drag(double from, double to, const Vec3d& goal) {
    offset = {{{from, offset.At(from)}, {to, goal}}};
  }
  bool Changes(double from, double to) const {
    return scale.Changes(from, to) || degrees.Changes(from, to) || translation.Changes(from, to) ||
           offset.Changes(from, to);
  }
};

}  // namespace spindrift
