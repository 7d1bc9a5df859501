// The solver settings that follow from the scene's physics, where the scene leaves them out.
#pragma once

#include <span>

#include "gpu/model/model.h"

namespace spindrift {

// Sets how deep each object may pile, and how far the liquid may fall. The model needs its objects,
// colliders and emitters. `gravity` gives only the direction of down.
void MeasureHeights(const Vec3d& gravity, Model& model);

// The smallest mass behind an area of one spacing squared on any of the shapes, in kg. It limits
// the solids' substep.
float MassAtContact(std::span<const BodyShape> shapes, double spacing);

// The longest step, in seconds. The model needs its gravity and its materials.
double DefaultMaxStep(const Model& model);

// For pbf and wcsph, in m/s. The model needs its gravity and its heights.
double DefaultSoundSpeed(const Model& model, SolverSettings::Kind kind);

// Whether the model's `solver` settings stay within kMaxPassesPerFrame and kMaxStepsPerFrame,
// respectively.
bool FitsPassLimit(const Model& model);
bool FitsStepLimit(const Model& model);

}  // namespace spindrift
