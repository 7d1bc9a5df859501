// Tuning constants of gpu/coupling/immersion.h. A change to any of them changes results.
#pragma once

#include <cstdint>

namespace spindrift {

// Shapes.

// A body is small if its width is under this many spacings. It is a cell less a margin, so that
// rounding does not decide about a body of exactly one cell.
inline constexpr double kSmallBodySpacings = 2 - 1e-4;
// Under flip, so is a body under this width that can float and weighs less than a cell of liquid.
// Its draught would be a few particles, each of which would knock it about.
inline constexpr double kSmallFloatSpacings = 3.5;
// A small body at least this many times as long as it is wide is a rod, and any other is a sphere.
inline constexpr double kMinRodAspectRatio = 2;
// A rod has a point for each spacing of its length, up to this many.
inline constexpr int32_t kMaxRodPoints = 4096;

// Drag coefficients are Stokes's term + boundary layer / √Re + form. These fit the standard curves
// for a sphere and for a cylinder in crossflow, and give 0.44 and 1.1 at Re = 10,000 and 3,600.
inline constexpr double kSphereBoundaryLayerDrag = 4;
inline constexpr double kSphereFormDrag = 0.4;
inline constexpr double kCylinderBoundaryLayerDrag = 3;
inline constexpr double kCylinderFormDrag = 1.05;
// Along a cylinder: the form drag of its end, and the skin friction of its side.
inline constexpr double kCylinderEndDrag = 0.8;
inline constexpr double kCylinderSkinFriction = 0.02;
// The torque on a spinning body at a high Re, in units of density · width⁴ · length · spin².
inline constexpr double kSpinFormDrag = 0.01;
// A crowd of grains multiplies each one's drag by the voidage to this power (Wen and Yu 1966).
inline constexpr float kVoidageExponent = -2.7F;
// The voidage of a packed bed.
inline constexpr double kPackedVoidage = 0.4;

// Entrainment. A point's reaction drags along the liquid that it samples, as though that liquid
// were a body with the drag below. The figures are those of a Gaussian with the variance of the
// sampling kernel, (2/3 spacing)², in Stokes's and in Oseen's flow.

// The body's diameter in Stokes flow, in spacings.
inline constexpr double kEntrainedDiameter = 2.36;
// Its drag at a high Re, over density · speed²: in spacings² about a point, and in spacings along a
// line.
inline constexpr double kEntrainedPointArea = 11.2;
inline constexpr double kEntrainedLineWidth = 4.7;
// At least this fraction of the speed through the far liquid is taken to show in the sample.
inline constexpr double kMinSlipFraction = 0.25;

// The fill.

// The fill goes from 0 to 1 as the sample's share of a full one goes between these. The margins
// absorb the noise of jittered particles.
inline constexpr double kDryShare = 0.2;
inline constexpr double kSubmergedShare = 0.8;
// Under a flat surface, those shares put the sample's centroid this many cells below the point.
inline constexpr double kDryCentroidDepth = 0.45;
inline constexpr double kSubmergedCentroidDepth = 0.1;
// The height over which the fill goes from 0 to 1 there, in cells.
inline constexpr double kFillRampCells = 0.58;
// The centroid starts to count at the first share, and counts wholly from the second, which is
// about what the corner of a tank leaves.
inline constexpr double kStrayShare = 0.03;
inline constexpr double kCornerShare = 0.15;
// Below this share, all of the sample may lie behind a thin wall.
inline constexpr double kOneSidedShare = 0.6;
// The radius of the sweep that looks for that wall, and how far short it must stop, in spacings.
inline constexpr double kWallProbeRadius = 1.0 / 64;
inline constexpr double kWallProbeShortfall = 0.25;
// The damping ratio of a floating thing's bobbing, which stands for the waves that it makes.
inline constexpr double kBobbingDampingRatio = 0.3;

// Stability.

// The displaced mass feels the liquid's acceleration only up to this fraction of the sampled mass.
// With more, a light body's reaction would feed back on that acceleration.
inline constexpr double kMaxCarriedFraction = 0.5;
// How often the drag is evaluated again at the speed that it leaves at the end of the step.
inline constexpr int kDragIterations = 4;

}  // namespace spindrift
