#include "gpu/solid/substep_size.h"

#include "gpu/contact/contact_law.h"
#include "gpu/solid/home_view.h"

namespace spindrift {
namespace {

constexpr double kMostSubstepsPerFrame = 20000;

// The stiffest twentieth of the vertices, as at slivers, are softened rather than let set the pace.
double ForLinks(const Structure& structure, const Matter& matter, double spacing) {
  Loads loads = LoadsOf(structure);
  std::vector<double>& sums = loads.stretch;
  for (size_t i = 0; i < sums.size(); ++i) sums[i] += loads.bend[i];
  if (!structure.quads.empty()) sums.resize(4 * structure.quads.size());
  const auto chosen = sums.begin() + std::ssize(sums) * 19 / 20;
  std::nth_element(sums.begin(), chosen, sums.end());
  return Sqrt(kMostLoad / (*chosen + 16 * matter.pressure * spacing / matter.mass));
}

// The h at which ω² · h · (3 · h + 2 · lead) reaches its limit.
double ForClusters(const Structure& structure, double lead) {
  const double stiffness = structure.clusters[0].stiffness;
  return stiffness == 0 ? kFar : (Sqrt(lead * lead + 9 * kMostLoad / stiffness) - lead) / 3;
}

}  // namespace

double LongestSubstep(const Model& model) {
  if (model.solver.substeps > 0) return model.frame_seconds / model.solver.substeps;
  const double spacing = model.scale.spacing;
  const double gravity = Max(Length(model.gravity), 9.81);
  double longest = model.FallTime() / 100;
  // A contact between two masses must bear a load with no more than this many spacings of overlap.
  const auto bear = [&](double first, double second, double load, double overlap) {
    const double mass = kContactShare * first * second / (first + second);
    longest = Min(longest, Sqrt(overlap * spacing * kContactStiffness * mass / load));
  };
  double lightest = kFar;
  for (const Object& object : model.objects) {
    if (!object.plain && !object.matter.is_liquid())
      lightest = Min<double>(lightest, object.matter.mass);
  }
  for (const Object& object : model.objects) {
    if (object.plain) continue;
    const Matter& matter = object.matter;
    const double load = matter.mass * gravity * object.layers + matter.pull;
    bear(matter.mass, lightest, load, 0.08);
    if (matter.kind == Matter::Kind::kGrains) bear(matter.mass, matter.mass, load, 0.02);
    if (!object.structure) continue;
    longest = Min(longest, object.structure->clusters.empty()
                               ? ForLinks(*object.structure, matter, spacing)
                               : ForClusters(*object.structure, matter.lead));
  }
  return Max(longest, model.frame_seconds / kMostSubstepsPerFrame);
}

}  // namespace spindrift
