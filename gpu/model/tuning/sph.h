// Tuning constants of the SPH solvers. A change to any of them changes results, except for
// kQueueMarginDivisor, kQueueGrowthDivisor and kQueueDecayDivisor, which affect only speed.
//
// A relative density is a density divided by the rest density, and a compression is that minus 1.
#pragma once

namespace spindrift {

// Density.

// A particle below this relative density counts as being at a free surface. A flat surface has 0.9.
inline constexpr float kFreeSurfaceDensity = 0.95F;
// A particle below this relative density, without walls, counts as a drop or a film. A sheet one
// particle thick has 0.79, and a flat surface has 0.9.
inline constexpr float kThinLiquidDensity = 0.85F;
// The walls fade in between these relative densities. Without walls, a lone particle has a little
// under kDropDensity, and the corner of a block has a little over kCornerDensity.
inline constexpr float kDropDensity = 0.5F;
inline constexpr float kCornerDensity = 0.68F;
// These replace kDropDensity and kCornerDensity in a planar scene.
inline constexpr float kPlanarDropDensity = 0.62F;
inline constexpr float kPlanarCornerDensity = 0.75F;
// The lower limit on how strongly a particle's density responds to its own pressure, in 1/spacing².
// It is a quarter of the lattice's value, so that a particle with few neighbours is not flung away.
inline constexpr double kMinDensityResponse = 0.1;
// Between passes, a wall counts as no nearer than this fraction of its range, which is the distance
// of contact. Any nearer, its gradient would weaken again.
inline constexpr double kMinFollowedWallDistance = 0.25;
// A mean compression this far over the limit means that the liquid has nowhere to go, so the run
// fails.
inline constexpr double kCrushedCompression = 0.1;

// The size of a step.

// A drop or a film counts with at least this fraction of its speed, so it may go three times as far
// in a step as the bulk.
inline constexpr double kMinDropSpeedFraction = 1.0 / 3;
// The resolution of the integer sum of pressure over density. One quantum, in m²/s², is the spacing
// divided by this.
inline constexpr double kPressureQuantaPerSpacing = 1024;
// Pressure acts on particles that are out of line like a spring of stiffness pressure / (density ·
// spacing²), which a step treats explicitly. These limit pressure · Δt² / (density · spacing²): its
// mean, which sets the step; any one value; and any one value in the density solve, which has no
// step to shorten.
inline constexpr double kMaxMeanPressureStiffness = 0.25;
inline constexpr double kMaxPressureStiffness = 100;
inline constexpr double kMaxCorrectionStiffness = 0.1;

// DensityControl.

// The density solve's tolerance is kDensityToleranceFraction of the scene's limit, less
// kPredictionErrorMargin times the expected prediction error. It is never under
// kMinDensityToleranceFraction of the limit. A lower tolerance takes more iterations.
inline constexpr double kDensityToleranceFraction = 0.85;
inline constexpr double kMinDensityToleranceFraction = 0.2;
inline constexpr double kPredictionErrorMargin = 1.25;
// The step is shortened until the expected prediction error is at most this fraction of the limit.
inline constexpr double kMaxPredictionErrorFraction = 0.3;
// The fraction of the prediction error's peak that is kept from one step to the next.
inline constexpr double kPredictionErrorDecay = 0.9;
// Liquid that cannot reach the scene's limit is held to this many times its measured compression.
inline constexpr double kCrowdedLimitMargin = 1.5;

// DFSPH.

// The density solve corrects no more of one particle's compression than this in a step.
inline constexpr float kMaxDensityCorrection = 0.03F;
// The fraction of its last pressure that the density solve starts from. The whole of it would keep
// lifting the liquid for ever.
inline constexpr float kDensityWarmStartFraction = 0.9F;
// The divergence solve starts to correct compression once the mean reaches this fraction of the
// limit.
inline constexpr double kDivergenceCorrectionOnset = 0.9;
// It never corrects more than this fraction of the compression.
inline constexpr double kMaxDivergenceCorrectionFraction = 0.5;
// The fastest that it does so, in multiples of the scene's limit per Model::FallTime(). It is too
// slow to make water bounce after an impact.
inline constexpr double kDivergenceCorrectionRate = 10;
// The divergence solve's tolerance in shallow liquid, as a fraction of that rate.
inline constexpr double kDivergenceToleranceFraction = 0.8;
// Beyond this depth, in spacings, the tolerance falls in inverse proportion to the depth, down to
// the factor below.
inline constexpr double kShallowDepthSpacings = 25;
inline constexpr double kMinDepthToleranceFactor = 0.05;
// The tolerance is also divided by 1 + this times the fraction of compression being corrected, so
// that no more error builds up near the limit.
inline constexpr double kDivergenceTightening = 16;
// The weight of expansion in the divergence solve's error, where compression has a weight of 1.
inline constexpr float kDivergenceExpansionWeight = 0.5F;
// While the remaining compression is over its tolerance, the density solve continues until the
// correctable error is within this fraction of the tolerance.
inline constexpr double kCompressionToleranceFactor = 0.5;

// Chebyshev acceleration needs a bound on the eigenvalues of the Jacobi-scaled system. The largest
// is about 2 on the lattice, and seldom over this anywhere.
inline constexpr float kInitialEigenvalueBound = 2.5F;
// An error of this many times the solve's lowest shows that the bound is too low. The bound is then
// multiplied by the growth factor, unless it has reached the maximum, and the polynomials restart.
inline constexpr double kDivergingErrorRatio = 1.5;
inline constexpr float kEigenvalueBoundGrowth = 1.4F;
inline constexpr float kMaxEigenvalueBound = 25;

// WCSPH and PBF.

// The highest ω² of the liquid, in units of (sound speed / spacing)².
inline constexpr double kHighestMode = 1.8;
// The longest pass of wcsph, and how far ahead it measures the density, in units of 1/ω of that
// mode. Stability needs length · (length + 2 · lookahead) to be under 4.
inline constexpr double kWcsphPassLength = 1.1;
inline constexpr double kWcsphLookahead = 1.1;
// The cap on the passes of wcsph in a step, which keeps their count within an int.
inline constexpr double kMaxWcsphPasses = 1e6;
// The fewest passes of pbf in a step.
inline constexpr int kMinPbfPasses = 2;
// A pass responds to no more compression than this, so that particles that are born inside each
// other separate without an explosion.
inline constexpr float kMaxPassCompression = 0.25F;

// Viscosity.

// An explicit step is stable while ν · Δt / spacing² is under one over this.
inline constexpr double kViscousStabilityFactor = 8;
// A run that needs more passes of viscosity than this in a step would crawl, so it fails instead.
inline constexpr double kMaxViscosityPasses = 2000;

// Surface tension.

// Disorder within the liquid gives a small density gradient too. Up to this fraction of a flat
// surface's gradient, it does not count as a surface.
inline constexpr float kSurfaceGradientNoise = 0.15F;
// The fraction of a flat layer's stress that the lattice transmits.
inline constexpr float kLatticeStressFraction = 0.89F;
// The stress between two particles is weighted by slope · distance² + offset, clamped from 0 to 1,
// with the distance in spacings. Without that, close particles would clump in pairs.
inline constexpr float kTensionRampSlope = 2;
inline constexpr float kTensionRampOffset = -0.8F;
// The fraction of the tension that comes from the pair potential. With more, a drop stops short of
// round; with less, it sheds particles.
inline constexpr float kPairTensionFraction = 0.2F;
// The surface tension that the pair potential gives, as a fraction of its strength.
inline constexpr float kPairSurfaceEnergy = 0.39F;
// Adhesion fades to zero where the walls' density is this many times its value at half a spacing.
inline constexpr float kAdhesionFadeEnd = 1.5F;

// Queueing iterations on a GPU. An iteration too many wastes launches, and one too few costs a
// wait.

// A solve first queues the expected number n of iterations, plus 1 + n / this.
inline constexpr int kQueueMarginDivisor = 4;
// If n iterations were too few, it queues 2 + n / this more.
inline constexpr int kQueueGrowthDivisor = 2;
// The expected number n falls by at most 1 + n / this from one solve to the next.
inline constexpr int kQueueDecayDivisor = 8;

}  // namespace spindrift
