#include "gpu/deformable/substep_size.h"

#include "gpu/contact/contact_law.h"
#include "gpu/model/tuning/deformable.h"

namespace spindrift {
namespace {

// The longest stable substep for a structure's links and bends, leaving out its stiffest vertices.
double SubstepForLinks(const Structure& structure, const Material& material, double spacing) {
  SquaredFrequencies frequencies = SquaredFrequenciesOf(structure);
  std::vector<double>& sums = frequencies.stretch;
  for (size_t i = 0; i < sums.size(); ++i) sums[i] += frequencies.bend[i];
  if (!structure.quads.empty()) sums.resize(4 * structure.quads.size());
  const auto chosen = sums.begin() + std::ssize(sums) * kSubstepStiffnessPercentile / 100;
  std::nth_element(sums.begin(), chosen, sums.end());
  return Sqrt(kMaxOmegaSquaredStep /
              (*chosen + kGasFrequencyFactor * material.pressure * spacing / material.mass));
}

// The longest stable substep for a soft body's clusters: the h at which ω² · h · (3 · h + 2 ·
// `damping_time`) reaches 3 · kMaxOmegaSquaredStep.
double SubstepForClusters(const Structure& structure, double damping_time) {
  const double stiffness = structure.clusters[0].stiffness;
  return stiffness == 0
             ? kFar
             : (Sqrt(damping_time * damping_time + 9 * kMaxOmegaSquaredStep / stiffness) -
                damping_time) /
                   3;
}

// The greatest number of rigid shape-matched bodies that start on top of each other.
int TallestStack(const Model& model) {
  const Vec3d up = DirectionOr(-model.gravity, Axis(1)) / model.scale.spacing;
  const Vec3d x =
      DirectionOr(Cross(up, Axis(Abs(up.z) < Abs(up.x) ? 2 : 0)), {}) / model.scale.spacing;
  const Vec3d z = Cross(x, up) * model.scale.spacing;
  // For each particle: its vertical column, its height in spacings, and the part that it is in. The
  // columns are offset by an arbitrary fraction, to keep their borders off the particles' lattice.
  std::vector<std::tuple<std::array<int64_t, 2>, double, int64_t>> cells;
  int64_t parts = 0;
  for (const Object& object : model.objects) {
    if (!object.material.is_rigid || object.structure->is_emitted) continue;
    for (int32_t i = 0; i < object.structure->size(); ++i) {
      const Vec3d& p = object.structure->rest[i];
      cells.emplace_back(std::array{RoundToInt(Dot(p, x) + 0.123), RoundToInt(Dot(p, z) + 0.123)},
                         Dot(p, up), parts + object.structure->vertices[i].part);
    }
    parts += object.structure->parts;
  }
  std::sort(cells.begin(), cells.end());
  int tallest = 1;
  for (int i = 1, stack = 1; i < std::ssize(cells); ++i) {
    const auto& [column, height, part] = cells[i];
    const auto& [last_column, last_height, last_part] = cells[i - 1];
    stack = column != last_column || height > last_height + kMaxStackGap
                ? 1
                : stack + (part != last_part ? 1 : 0);
    tallest = Max(tallest, stack);
  }
  return tallest;
}

// The mass of the heaviest unpinned rigid shape-matched body over that of the lightest.
double MassRatio(const Model& model) {
  double lightest = kFar;
  double heaviest = 0;
  for (const Object& object : model.objects) {
    if (!object.material.is_rigid || !object.structure->anchors.empty()) continue;
    for (const Structure::Cluster& cluster : object.structure->clusters) {
      const double mass = object.material.mass * static_cast<double>(cluster.members.size());
      lightest = Min(lightest, mass);
      heaviest = Max(heaviest, mass);
    }
  }
  return Clamp(heaviest / lightest, 1.0, kMaxShapeMatchedMassRatio);
}

}  // namespace

double SubstepTravel(const Model& model) {
  return kMaxSubstepTravel * model.scale.spacing *
         Min(kTravelMassRatioRoot / Sqrt(MassRatio(model)), 1.0);
}

double LongestSubstep(const Model& model) {
  if (model.solver.substeps > 0) return model.frame_seconds / model.solver.substeps;
  const double spacing = model.scale.spacing;
  const double gravity = Max(Length(model.gravity), kEarthGravity);
  // A stack buckles unless its contacts' stiffness, which goes as 1 / h², grows with the cube of
  // its height.
  const double stack_ratio = Clamp(kStableStackHeight / TallestStack(model), kMinStackRatio, 1.0);
  double longest =
      model.FallTime() / kMinSubstepsPerFallTime *
      Min(stack_ratio * Sqrt(stack_ratio), kSubstepMassRatioRoot / Sqrt(MassRatio(model)));
  // Shortens the substep until a contact between two masses bears `load` with no more than
  // `overlap` spacings of overlap.
  const auto limit_overlap = [&](double first, double second, double load, double overlap) {
    const double mass = kContactMassFraction * first * second / (first + second);
    longest = Min(longest, Sqrt(overlap * spacing * kContactStiffness * mass / load));
  };
  double lightest = kFar;
  for (const Object& object : model.objects) {
    if (!object.plain && !object.material.is_liquid())
      lightest = Min<double>(lightest, object.material.mass);
  }
  for (const Object& object : model.objects) {
    if (object.plain) continue;
    const Material& material = object.material;
    const double load = material.mass * gravity * object.layers + material.adhesion;
    limit_overlap(material.mass, lightest, load, kMaxRestingOverlap);
    if (material.kind == Material::Kind::kGrains)
      limit_overlap(material.mass, material.mass, load, kMaxGrainOverlap);
    if (!object.structure) continue;
    longest = Min(longest, object.structure->clusters.empty()
                               ? SubstepForLinks(*object.structure, material, spacing)
                               : SubstepForClusters(*object.structure, material.damping_time));
  }
  return Max(longest, model.frame_seconds / kMaxSubstepsPerFrame);
}

}  // namespace spindrift
