// Tuning constants of cloth, strands, shape-matched bodies and quads, and of the substep that they
// take with grains. A change to any of them changes results. Contacts have their own, in contact.h.
#pragma once

#include <cstdint>

namespace spindrift {

// The substep.

// The limit on ω² · h², for a constraint of angular frequency ω and a substep h. A constraint that
// is evaluated at predicted positions is stable below 4/3.
inline constexpr double kMaxOmegaSquaredStep = 1.2;
// A vertex's highest ω² is estimated as one of these times the sum of its links' stiffnesses, over
// its mass. A strand's links lie in line, and a cloth's are divided between two directions. Quads
// leave a margin for their contacts, which are projected in the same pass.
inline constexpr double kStrandLinkFactor = 2;
inline constexpr double kClothLinkFactor = 1.2;
inline constexpr double kQuadLinkFactor = 6;
// The ω² that a balloon's gas adds, in units of pressure · spacing / a particle's mass.
inline constexpr float kGasFrequencyFactor = 16;
// The substep is stable for this percentile of a structure's vertices. The stiffer ones, such as
// those of sliver triangles, are softened instead, so that a few cannot slow the whole scene.
inline constexpr int kSubstepStiffnessPercentile = 95;
// The fewest substeps in Model::FallTime(), and the most in a frame that stiffness may demand.
inline constexpr double kMinSubstepsPerFallTime = 100;
inline constexpr double kMaxSubstepsPerFrame = 20000;
// The overlap, in spacings, with which a contact must bear its expected load: against the lightest
// solid, and between two grains. A lower value shortens the substep as its square root.
inline constexpr double kMaxRestingOverlap = 0.08;
inline constexpr double kMaxGrainOverlap = 0.02;
// How many spacings the fastest particle may travel in a substep, so that it skips no contact.
inline constexpr double kMaxSubstepTravel = 0.1;

// A contact between two rigid shape-matched bodies is only as stiff as the lighter allows, and must
// stop the heavier. So the travel and the substep shrink once the square root of the ratio of their
// masses passes kTravelMassRatioRoot and kSubstepMassRatioRoot, respectively. A ratio above
// kMaxShapeMatchedMassRatio would cost too much, and counts as that.
inline constexpr double kTravelMassRatioRoot = 1.5;
inline constexpr double kSubstepMassRatioRoot = 3;
inline constexpr double kMaxShapeMatchedMassRatio = 100;
// A stack of them buckles unless its contacts' stiffness grows with the cube of its height. The
// substep shrinks for a stack of more than kStableStackHeight, until that number over the stack's
// height falls to kMinStackRatio.
inline constexpr double kStableStackHeight = 4;
inline constexpr double kMinStackRatio = 0.25;
// Two particles belong to one stack if one starts at most this many spacings above the other.
inline constexpr double kMaxStackGap = 1.75;

// Cloth and strands.

// The solver iterates until this percentile of a structure's vertices, counted from the most
// softened, has its stiffness back. One iteration is enough above kNegligibleSoftening.
inline constexpr int kSofteningPercentile = 10;
inline constexpr double kNegligibleSoftening = 0.99;
// The iterations last this many time constants of their slowest mode, which leaves under 1% of the
// softening, up to a limit that bounds the cost.
inline constexpr double kLinkTimeConstants = 7;
inline constexpr double kMaxLinkIterations = 1000;
// Bending is soft, so it is projected only as often as keeps ω² · interval² under
// kMaxBendOmegaSquaredStep, and at least once in kMaxSubstepsPerBend substeps.
inline constexpr double kMaxBendOmegaSquaredStep = 0.1;
inline constexpr double kMaxSubstepsPerBend = 8;
// A link's tearing strain is raised by a random fraction up to this. A cloth without such flaws
// would tear everywhere at once under an even strain.
inline constexpr double kTearStrainVariation = 0.3;
// The rate at which a `damping` of 1 damps the finest wrinkles, per Model::FallTime().
inline constexpr double kWrinkleDampingRate = 10;
// In kg/m³, at sea level and room temperature.
inline constexpr double kAirDensity = 1.2;
// A balloon's pressure stops rising below this fraction of its rest volume, so that it stays finite
// when the balloon is crushed.
inline constexpr double kMinBalloonVolumeFraction = 0.25;

// A mesh is subdivided into cloth until no edge is longer than this many spacings. It is just over
// √2, so that a grid of squares one spacing wide keeps its diagonals.
inline constexpr double kMaxClothEdge = 1.42;
// Limits that keep sliver triangles from giving unbounded weights: on the cotangent of an angle, on
// an edge's adjacent area over its squared length, and on a vertex's area in square spacings.
inline constexpr double kMaxClothCotangent = 10;
inline constexpr double kMaxClothEdgeWeight = 10;
inline constexpr double kMinClothVertexArea = 1e-6;
// The radius of the disc that a cloth's particle represents, over the longest edge of its
// triangles. No point of a triangle is farther from its nearest corner than 1/√3 of the longest
// edge.
inline constexpr double kClothDiscRadius = 0.58;
// How many times CCD may deflect a particle from a cloth's triangles in a step, and how many
// spacings from the triangle it leaves the particle.
inline constexpr int kClothCcdIterations = 4;
inline constexpr double kClothCcdClearance = 0.25;
// An edge longer than this many spacings leaves the cloth's particles too far apart to make
// contacts. A run fails if a particle crosses such a triangle.
inline constexpr double kMaxStretchedClothEdge = 3;
// A strand is drawn as a tube with kFineTubeSides sides. A structure of more than
// kMaxFineTubeVertices vertices gets kCoarseTubeSides, which keeps its mesh small.
inline constexpr int kFineTubeSides = 6;
inline constexpr int kCoarseTubeSides = 3;
inline constexpr int32_t kMaxFineTubeVertices = 5000;

// Shape matching.

// A linear spring would let a hard blow invert a cluster. So the stiffness doubles at this strain,
// and grows with the strain's fourth power.
inline constexpr double kHardeningStrain = 0.4;
// The most of the excess strain that becomes plastic in one substep, and the limit on the norm of
// the plastic strain. Any more could flatten the cluster.
inline constexpr double kMaxCreepFraction = 0.5;
inline constexpr double kMaxPlasticStrain = 0.7;
// The polar decomposition stops after this many iterations, or once the square of an iteration's
// angle, in radians, is below the tolerance for a rigid or a soft cluster.
inline constexpr int kMaxPolarIterations = 12;
inline constexpr double kRigidPolarTolerance = 1e-10;
inline constexpr double kSoftPolarTolerance = 1e-5;
// A pinned particle of a rigid cluster weighs this many times the whole cluster, so that the fit
// follows the pin.
inline constexpr float kPinnedFitWeight = 1e3F;
// In spacings: the limit on Vertex::depth, the depth within which a particle gets a normal, and the
// longest edge of a soft body's render mesh, which must be fine enough to bend with it.
inline constexpr double kMaxVertexDepth = 1.5;
inline constexpr double kMaxNormalDepth = 2.5;
inline constexpr double kMaxSkinEdge = 2;
// A point of that mesh weights each particle by one over its squared distance plus this many square
// spacings. The addition keeps the weight finite for a point that lies on a particle.
inline constexpr double kSkinWeightSoftening = 1.0 / 16;
// A gradient of the distance field that is longer than this is normalised. A shorter one lies
// between several faces, and keeps its length to say so.
inline constexpr double kMinUnitGradient = 0.9;
// How many points are sampled to estimate a solid's thickness.
inline constexpr int kThicknessSamples = 512;

// Quads.

// In spacings: the radius of a corner or a rim particle, and the distance between rim particles.
inline constexpr double kQuadParticleRadius = 0.3;
inline constexpr double kQuadRimSpacing = 0.8;
// The fraction of the way to its point on the edge that a rim particle is moved in each substep.
inline constexpr float kQuadRimStiffness = 0.1F;
// The stiffness that resists a loss of area, as ω² · h² at the longest substep. Links alone would
// be satisfied by the quad's mirror image.
inline constexpr float kQuadAreaStiffness = 0.05F;
// The broad phase allows for a quad being stretched to this many times its size.
inline constexpr double kQuadStretchAllowance = 1.2;
// A contact point slowly relaxes by this fraction of its overlap. That damps the sway of a tall
// stack, which is too slow for any damper that a substep could integrate. The rate is in units of
// the recovery speed over the spacing, and gives a time constant of about three fall times.
inline constexpr float kQuadRelaxationFraction = 0.7F;
inline constexpr float kQuadRelaxationRate = 2;
// The second quad's edge is the reference only if its gap is greater by a spacing over this. Two
// edges that lie flat on each other would otherwise alternate.
inline constexpr float kQuadReferenceBiasDivisor = 100;

}  // namespace spindrift
