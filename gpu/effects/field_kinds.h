// The kinds of force field. docs/extending.md shows how to add one.
#pragma once

#include "gpu/effects/fields/air.h"
#include "gpu/effects/fields/drag.h"
#include "gpu/effects/fields/expression.h"
#include "gpu/effects/fields/radial.h"
#include "gpu/effects/fields/turbulence.h"
#include "gpu/effects/fields/uniform.h"
#include "gpu/effects/fields/vortex.h"

namespace spindrift {

template <class... Kinds>
struct FieldKindList {
  // Calls `use` with a value of the kind that has this index in the list.
  template <class Use>
  static SD_INLINE void With(int32_t number, const Use& use) {
    int32_t next = 0;
    ((number == next++ ? use(Kinds{}) : void()), ...);
  }

  // Sets the field's kind from its key, and reads that kind's settings. Returns false for an
  // unknown key.
  static bool Read(std::string_view key, const FieldSettings& settings, Field& field) {
    field.kind = 0;
    return ((key == Kinds::kKey ? (Kinds::Read(settings, field), true) : (++field.kind, false)) ||
            ...);
  }

  static bool IsDrag(const Field& field) {
    constexpr bool kIsDrag[] = {Kinds::kIsDrag...};
    return !field.is_flock && kIsDrag[field.kind];
  }
};

using FieldKinds = FieldKindList<AirField, DragField, ExpressionField, RadialField, TurbulenceField,
                                 UniformField, VortexField>;

}  // namespace spindrift
