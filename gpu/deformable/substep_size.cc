#include "gpu/deformable/substep_size.h"

#include "gpu/contact/contact_law.h"
#include "gpu/deformable/vertex_view.h"

namespace spindrift {
namespace {

constexpr double kMaxSubstepsPerFrame = 20000;

// The stiffest twentieth of the vertices, as at slivers, are softened rather than let set the pace.
double ForLinks(const Structure& structure, const Material& material, double spacing) {
  Loads loads = LoadsOf(structure);
  std::vector<double>& sums = loads.stretch;
  for (size_t i = 0; i < sums.size(); ++i) sums[i] += loads.bend[i];
  if (!structure.quads.empty()) sums.resize(4 * structure.quads.size());
  const auto chosen = sums.begin() + std::ssize(sums) * 19 / 20;
  std::nth_element(sums.begin(), chosen, sums.end());
  return Sqrt(kMaxLoad / (*chosen + 16 * material.pressure * spacing / material.mass));
}

// The h at which ω² · h · (3 · h + 2 · lead) reaches its limit.
double ForClusters(const Structure& structure, double lead) {
  const double stiffness = structure.clusters[0].stiffness;
  return stiffness == 0 ? kFar : (Sqrt(lead * lead + 9 * kMaxLoad / stiffness) - lead) / 3;
}

// The most rigid bodies that start on top of each other.
int TallestStack(const Model& model) {
  const Vec3d up = DirectionOr(-model.gravity, Axis(1)) / model.scale.spacing;
  const Vec3d x =
      DirectionOr(Cross(up, Axis(Abs(up.z) < Abs(up.x) ? 2 : 0)), {}) / model.scale.spacing;
  const Vec3d z = Cross(x, up) * model.scale.spacing;
  // A column, a height in spacings, and a body.
  std::vector<std::tuple<std::array<int64_t, 2>, double, int64_t>> cells;
  int64_t bodies = 0;
  for (const Object& object : model.objects) {
    if (!object.material.is_rigid || object.structure->is_emitted) continue;
    for (int32_t i = 0; i < object.structure->size(); ++i) {
      const Vec3d& p = object.structure->rest[i];
      cells.emplace_back(std::array{RoundToInt(Dot(p, x) + 0.123), RoundToInt(Dot(p, z) + 0.123)},
                         Dot(p, up), bodies + object.structure->vertices[i].part);
    }
    bodies += object.structure->parts;
  }
  std::sort(cells.begin(), cells.end());
  int tallest = 1;
  for (int i = 1, stack = 1; i < std::ssize(cells); ++i) {
    const auto& [column, height, body] = cells[i];
    const auto& [last_column, last_height, last_body] = cells[i - 1];
    stack = column != last_column || height > last_height + 1.75
                ? 1
                : stack + (body != last_body ? 1 : 0);
    tallest = Max(tallest, stack);
  }
  return tallest;
}

// The heaviest free rigid body's mass over the lightest's. A contact between two is only as stiff
// as the lighter allows, and must stop the heavier. Beyond a hundred, that would cost too much.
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
  return Clamp(heaviest / lightest, 1.0, 100.0);
}

}  // namespace

double SubstepTravel(const Model& model) {
  return 0.1 * model.scale.spacing * Min(1.5 / Sqrt(MassRatio(model)), 1.0);
}

double LongestSubstep(const Model& model) {
  if (model.solver.substeps > 0) return model.frame_seconds / model.solver.substeps;
  const double spacing = model.scale.spacing;
  const double gravity = Max(Length(model.gravity), 9.81);
  // A column of springy contacts buckles unless their stiffness grows with the cube of its height.
  const double squatness = Clamp(4.0 / TallestStack(model), 0.25, 1.0);
  double longest =
      model.FallTime() / 100 * Min(squatness * Sqrt(squatness), 3 / Sqrt(MassRatio(model)));
  // A contact between two masses must bear a load with no more than this many spacings of overlap.
  const auto bear = [&](double first, double second, double load, double overlap) {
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
    const double load = material.mass * gravity * object.layers + material.pull;
    bear(material.mass, lightest, load, 0.08);
    if (material.kind == Material::Kind::kGrains) bear(material.mass, material.mass, load, 0.02);
    if (!object.structure) continue;
    longest = Min(longest, object.structure->clusters.empty()
                               ? ForLinks(*object.structure, material, spacing)
                               : ForClusters(*object.structure, material.lead));
  }
  return Max(longest, model.frame_seconds / kMaxSubstepsPerFrame);
}

}  // namespace spindrift
