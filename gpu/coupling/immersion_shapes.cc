#include "gpu/coupling/immersion_shapes.h"

#include <numbers>

#include "gpu/math/functions.h"
#include "gpu/model/tuning/immersion.h"

namespace spindrift {
namespace {

using std::numbers::pi;

ImmersedShape SphereShape(double diameter, double volume, double spacing) {
  const double half_area = pi / 8 * diameter * diameter;
  return {
      .volume = volume,
      .across = {.added_volume = volume / 2,
                 .drag = {3 * pi * diameter, half_area * kSphereBoundaryLayerDrag / Sqrt(diameter),
                          half_area * kSphereFormDrag},
                 .entrainment = {3 * pi * kEntrainedDiameter * spacing, 0,
                                 kEntrainedPointArea * spacing * spacing}},
      .points = 1};
}

// Stokes's resistances of a spheroid from slender-body theory. The constants that are added inside
// the logarithms make both a sphere's where the length equals the diameter.
double StokesAcross(double length, double diameter) {
  return 4 * pi * length / Functions<1>::Log(static_cast<float>(3.3 * length / diameter + 0.5));
}
double StokesAlong(double length, double diameter) {
  const double aspect_ratio = Max(length / diameter, 1.0);
  return 2 * pi * length / Functions<1>::Log(static_cast<float>(1.21 * aspect_ratio + 0.74));
}

// Returns the figures for the fraction `share` of a cylinder.
ImmersedShape CylinderShape(double diameter, double length, double volume, double share,
                            double spacing) {
  const double half_area = diameter * length / 2 * share;
  const double half_end_area = pi / 8 * diameter * diameter * share;
  const double wide = kEntrainedDiameter * spacing;
  const double point_area = kEntrainedPointArea * spacing * spacing;
  return {
      .volume = volume * share,
      .across = {.added_volume = volume * share,
                 .drag = {StokesAcross(Max(length, diameter), diameter) * share,
                          half_area * kCylinderBoundaryLayerDrag / Sqrt(diameter),
                          half_area * kCylinderFormDrag},
                 .entrainment = {StokesAcross(length + wide, wide) * share, 0,
                                 Max(kEntrainedLineWidth * spacing * length, point_area) * share}},
      .along = {.added_volume = volume * share * Min(diameter / length, 1.0) / 2,
                .drag = {StokesAlong(Max(length, diameter), diameter) * share, 0,
                         half_end_area * kCylinderEndDrag + pi * half_area * kCylinderSkinFriction},
                .entrainment = {StokesAlong(length + wide, wide) * share, 0, point_area * share}}};
}

}  // namespace

ImmersedShape ImmersedBodyShape(const PrincipalBox& box, double volume, double spacing) {
  const auto& [length, width, depth, axis] = box;
  const bool is_rod = length >= kMinRodAspectRatio * width;
  // Either diameter gives the mean area that the body shows to the flow as it turns.
  const double diameter =
      is_rod ? (width + depth) / 2 : Sqrt((length * width + length * depth + width * depth) / 3);
  ImmersedShape shape = is_rod ? CylinderShape(diameter, length, volume, 1, spacing)
                               : SphereShape(diameter, volume, spacing);
  const double bulk = diameter * diameter * length;
  shape.spin = {pi * bulk, 0, kSpinFormDrag * diameter * diameter * bulk};
  if (!is_rod) return shape;
  shape.axis = axis;
  shape.length = length;
  shape.points =
      static_cast<int32_t>(Clamp<int64_t>(RoundToInt(length / spacing), 2, kMaxRodPoints));
  return shape;
}

ImmersedShape ImmersedStrandShape(double thickness, double length, double spacing) {
  return CylinderShape(thickness, length, pi / 4 * thickness * thickness * length, 1 / length,
                       spacing);
}

ImmersedShape ImmersedGrainShape(double spacing) {
  // The diameter of a sphere of unit volume.
  constexpr double kDiameter = 1.2407;
  return SphereShape(kDiameter * spacing, 0, spacing);
}

}  // namespace spindrift
