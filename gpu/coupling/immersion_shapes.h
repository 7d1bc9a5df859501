// What a liquid feels of a sphere, a rod or a strand.
#pragma once

#include "gpu/model/rigid/principal_box.h"

namespace spindrift {

// The drag on a shape, per unit of its speed through the liquid.
struct Resistance {
  // In m, m^1.5 and m².
  double stokes = 0, boundary_layer = 0, form = 0;

  // In kg/s.
  SD_INLINE double At(double density, double viscosity, double speed) const {
    return stokes * viscosity + boundary_layer * Sqrt(density * viscosity * speed) +
           form * density * speed;
  }
};

// The figures are for a whole body or grain, or for one metre of a strand.
struct ImmersedShape {
  struct Direction {
    // The added mass over the liquid's density, in m³.
    double added_volume = 0;
    Resistance drag;
    // The resistance of the sampled liquid to being dragged through the liquid beyond it.
    Resistance entrainment;
  };

  // The volume that gets buoyancy, in m³.
  double volume = 0;
  // A sphere has no axis, and every direction is across it.
  Direction across, along;

  // The rest is for rigid bodies only. `spin` gives a torque from an angular speed.
  Resistance spin;
  // A rod's axis, in its local axes.
  Vec3d axis = {};
  double length = 0;
  // The points lie at the middles of this many equal parts of the axis.
  int32_t points = 0;
};

ImmersedShape ImmersedBodyShape(const PrincipalBox& box, double volume, double spacing);
// `length` is that of a whole strand, on which the drag of each metre depends in Stokes flow.
ImmersedShape ImmersedStrandShape(double thickness, double length, double spacing);
// It has only drag, because the liquid's grid gives a grain its pressure force.
ImmersedShape ImmersedGrainShape(double spacing);

}  // namespace spindrift
