// Tuning constants of the FLIP solver. A change to any of them changes results.
#pragma once

#include <cstdint>

namespace spindrift {

// A cell counts as bulk, and limits the step, if it holds this fraction of a full cell's particles.
inline constexpr float kBulkCellFraction = 0.6F;
// A block is on the grid if it, or one beside it, holds a full cell's worth of particles. The
// others are spray. A block with this many cells of bulk counts towards the depth of the multigrid.
inline constexpr int kMinBulkCellsPerBlock = 4;
// Spray that travels this many times as far as the bulk may is traced through the grid, so that it
// cannot jump over a pool.
inline constexpr double kTracedTravelRatio = 1.25;

// The pressure solve ends once its residual has fallen to this fraction, in the norm of kinetic
// energy, and then takes that iteration too. What is left is removed in the next step.
inline constexpr double kPressureTolerance = 4e-3;
// A residual below this, in m/s, is rounding error.
inline constexpr double kResidualFloor = 1e-6;
// A sealed pocket whose volume is being changed has no solution. The solve is abandoned when its
// energy has grown by this factor, and repeated with the liquid this much compressible.
inline constexpr double kMaxPressureGrowth = 300;
inline constexpr float kSealedScreening = 3e-4F;
// The surface is at least this many cells from a centre, which bounds the operator's condition.
inline constexpr float kMinSurfaceDistance = 0.004F;

// A cell whose open fraction is below this is treated as if it were this open, when its fill is
// measured.
inline constexpr float kMinRoom = 0.02F;
// The fraction of a cell's excess or missing volume that one step corrects, and the most that it
// does, in cells.
inline constexpr float kVolumeCorrectionRate = 0.8F;
inline constexpr float kMaxVolumeCorrection = 0.8F;
// Under a flat surface at any angle, a cell is at least this full: the first number, plus the
// second times the fill of the emptiest cell beside it. Only a cell that is emptier than that draws
// liquid in. Otherwise the correction would wear the surface down.
inline constexpr float kMinFillBase = 0.4F, kMinFillSlope = 0.78F;

// A floor can be a shore if the cosine of its slope is between the first two numbers. A wall whose
// cosine is under the third counts as upright.
inline constexpr float kMinShoreCosine = 0.7F, kMaxShoreCosine = 0.9999F, kMaxUprightCosine = 0.2F;
// A cell over it has its depth measured again if its fill is under the first number. It can be part
// of a wedge if that is over the second, and its surface slopes by less than the third times the
// floor's slope.
inline constexpr float kMaxShoreFill = 0.8F, kMinWedgeFill = 0.01F, kMaxWedgeTilt = 0.75F;
// Its level may also be this many cells too high. The cell downhill must be at least the second
// number times as full, which leaves out a drop that is falling onto the floor.
inline constexpr float kWedgeLevelNoise = 0.1F, kMinWedgeFillRatio = 0.6F;
// Such a cell then counts as this deep and this full, so that it carries its particles and the
// volume correction leaves it alone.
inline constexpr float kWedgeDepth = 0.1F, kWedgeFill = 0.7F;

// A collider that kills is thickened to this half extent, in cells, so that it holds the centre of
// a cell wherever it lies.
inline constexpr double kMinDrainHalfWidth = 0.72;
// A flat one that lies along a wall is narrowed by this many cells on each side.
inline constexpr double kRaisedDrainNarrowing = 0.5;

// A closed face gives particles the wall's velocity only if the square of the wall's normal along
// its axis is above this.
inline constexpr float kMinGhostSquareness = 0.7F;
// A cell with less room than this, behind a closed face, shares its excess with the cell in front.
inline constexpr float kMaxSliverRoom = 0.3F;
// A cell at the surface keeps this much excess. Correcting the particles' noise there would raise
// waves.
inline constexpr float kSurfaceExcess = 0.05F;

// A particle follows the grid fully where the interpolated fill of the solved faces is above the
// second number, and is ballistic where it is below the first. A narrower margin would let the top
// layer of still water sag, and a wider one would let drops hover over it.
inline constexpr float kBallisticFill = 0.08F, kCarriedFill = 0.3F;
// The velocity that a particle has beyond the grid's is noise, or eddies smaller than a cell. It
// decays at this rate for each fall time, plus the second number for each cell that it would carry
// the particle. A smooth wave has almost none of it, and so is hardly damped.
inline constexpr double kSlipDecayPerFallTime = 0.06;
inline constexpr float kSlipDecayPerCell = 6;
// It decays faster while the liquid touches a cloth or the like, whose contacts knock single
// particles about.
inline constexpr float kSlipDecayAmongContacts = 40;
// Under surface tension it decays as if it were faster by this fraction of √(tension / (density ·
// cell)). A particle whose fill is under the second number is drawn in at the third times that
// speed, times the shortfall.
inline constexpr float kCapillarySlip = 0.33F, kCohesionFill = 0.55F, kCohesionRate = 1;
// Viscosity removes it too, by this factor times ν · step / cell².
inline constexpr float kViscousSlipDecay = 10;

// Viscosity is left out while ν · step / cell² is below this, as it is for water at any spacing
// over a millimetre.
inline constexpr double kMinViscousNumber = 1e-3;
inline constexpr double kViscosityTolerance = 1e-4;
inline constexpr int kMaxViscosityIterations = 4000;
// The least distance from a face to a wall that drags it, in cells, and the least mass of a face.
inline constexpr float kMinNoSlipDistance = 0.15F;
inline constexpr float kMinFaceMass = 0.05F;
// Particles slip along a wall less as ν grows past this many times cell · √(gravity · cell). Below
// that, the boundary layer is far thinner than a cell.
inline constexpr double kNoSlipViscosity = 0.01;
// A liquid leaves a nozzle as a plug of this many cells, if ν · step / cell² is above the second.
inline constexpr double kPlugCells = 2, kMinPlugViscousNumber = 1;
// A particle that the grid does not carry is part of a film if it is this near to a wall.
inline constexpr double kFilmSpacings = 0.3;

// The fill is diffused this many times, by this much, before its curvature is taken. Less leaves
// the particles' noise in it, and more weakens the tension of a small drop.
inline constexpr int kCurvatureBlurs = 2;
inline constexpr float kCurvatureBlur = 0.05F;
// The logit of the blurred fill levels off this near to empty and to full.
inline constexpr float kIndicatorMargin = 0.01F;
// Blurring flattens a small drop's bulges, and so would slow its wobble. A curvature κ is raised by
// this times κ³ to make up for that. It is a quarter of the blur's variance.
inline constexpr float kCurvatureShortfall = 0.09F;
// The raise stops growing where κ² reaches this, in 1/cell².
inline constexpr float kMaxRaisedCurvatureSquared = 2;
// A cell's curvature is spread over at least this fraction of its volume.
inline constexpr float kMinCapillaryVolume = 0.3F;
// The greatest curvature that the grid can represent, in 1/cell.
inline constexpr float kMaxCurvature = 3;

// A liquid gets the affine attributes if ν · fall time / spacing² is above this. Without them, the
// transfers would take the spin out of a thick blob.
inline constexpr double kMinAffineViscousNumber = 0.05;
// The longest step, in fall times: in general, and beside cloth, soft bodies or quads. The shortest
// gravity waves are stable up to 1.6. Contacts assume the last step's forces, and so need less.
inline constexpr double kFlipStepFallTimes = 0.5, kFlipContactStepFallTimes = 0.07;
// The longest step under surface tension σ, in units of √(density · spacing³ / σ).
inline constexpr double kFlipCapillaryStep = 0.6;
// Liquid anywhere in a scene with such solids travels at most this many spacings in a step, so that
// it cannot cross the block within which it counts as near them.
inline constexpr double kMaxTravelAmongSolids = 6;
// Solids, and the liquid beside them, count as having no greater `solver.cfl` than this.
inline constexpr double kContactTravelSpacings = 0.6;
// Spray that reaches the grid travels at most the first number times as far as the bulk may, so
// that it lands on time. That shortens the step by at most the second.
inline constexpr double kSprayTravelRatioAtGrid = 4, kMaxSprayShortening = 4;
// Other spray limits the step only beyond this many spacings, so that a runaway is still reported.
inline constexpr double kMaxSprayTravel = 1000;
// The gap that seeds leave round a rigid body or a soft one, in spacings.
inline constexpr double kFlipSeedMargin = 0.05;
// In a scene with several densities, the seeds' volumes vary by up to this fraction.
inline constexpr double kSeedVolumeNoise = 0.05;
// A frame fails if its liquid has no free surface, and no room for this fraction of itself.
inline constexpr double kFlipCrushedCompression = 0.2;

// A body is thin if its volume, spread over its length and width, is under the first number of
// cells thick, and it is at least the second wide. Covering faces would not keep the liquid from
// crossing it.
inline constexpr double kThinBodyCells = 1.5, kMinThinBodyWidth = 3;
// It is thin too if plates make up the first fraction of its pieces' boxes. A plate is under the
// second number of cells thick, and so may cover no face in full. It is the third times as wide.
inline constexpr double kMinPlateShare = 0.25, kMaxPlateCells = 2.2, kMinPlateAspect = 2.5;
// A thin body of one piece is a raft if it is lighter than the liquid, and the cosine of its tilt
// is above this. It covers faces, since only that gives it its true draught.
inline constexpr double kMinRaftCosine = 0.85;
// A denser one is a raft too if it weighs less than a layer of liquid this many cells deep. With
// planes it would float like a boat, since no particle would flow over its rim.
inline constexpr float kMaxRaftDraught = 1.2F;
// A body of one piece covers faces as if it were at least this many cells thick, which gives it an
// added mass however thin it is.
inline constexpr double kMinCoveringCells = 0.5;
// A face that a body leaves less open than this is closed. The pressure in so thin a film would
// brake the body, and no particle fits in it.
inline constexpr float kMinGapBesideBody = 0.02F;
// But the faces between a floor and a body that can float stay this open, or the whole pressure of
// the liquid would hold it down.
inline constexpr float kMinGapUnderFloat = 0.08F;
// A body's waterline is measured in the cells round it that are within this many cells of the
// surface. It counts in full if their weights add to the second number, and not at all if their
// levels deviate by the third, in cells.
inline constexpr float kWaterlineDepth = 0.7F, kFullWaterlineWeight = 0.1F,
                       kMaxWaterlineDeviation = 0.6F;
// Contacts move this fraction of the displaced liquid with a body. It is below the added mass of
// any ordinary shape, because too much would overshoot.
inline constexpr float kAddedMassFraction = 0.3F;
// The assumed support goes this fraction of the way to the true one in each step, and is at most
// this many times the weight of the body and of the liquid that it could displace.
inline constexpr float kSupportRelaxation = 0.3F, kMaxSupportWeights = 4;
// A face that solid particles cover by this much is closed.
inline constexpr float kClosedCoverage = 0.9F;
// The density of a cloth's fibres, in kg/m³, from which its volume follows. Polyester has 1,380.
inline constexpr double kFibreDensity = 1400;
// The thickness of the layer, in spacings, that contacts keep free of liquid round a cloth or the
// rim of a quad. It is generous, because the volume correction must not press the liquid against
// them.
inline constexpr float kSheetGapSpacings = 1.6F;
// The pressure keeps the liquid out of a soft body, and contacts only stop the particles that come
// this many spacings from its surface.
inline constexpr float kFlipContactDepth = 0.05F;

}  // namespace spindrift
