#include "gpu/simulation/inspector.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_format.h>

namespace spindrift {
namespace {

// The kernels with these labels only move values, and the columns are inconsistent while they do.
bool OnlyMoves(std::string_view label) {
  return label.starts_with("particles.") || label.starts_with("partition.");
}

// A value of this magnitude or more is bad. A scalar may be infinite, as a lifetime is, so its
// limit is NaN, which no comparison reaches.
float LimitOf(const Model& model, const AttributeInfo& attribute, bool is_sorted) {
  if (attribute.type == ValueType::kFloat) return NAN;
  if (!attribute.name.ends_with("velocity")) return INFINITY;
  const double travel = is_sorted ? model.solver.cfl * model.scale.spacing * kMaxStepsPerFrame
                                  : model.scale.world_radius();
  return static_cast<float>(travel / model.frame_seconds);
}

// Describes the bad particle with the lowest id, so that the partitioning makes no difference.
struct BadValue {
  int64_t id = INT64_MAX;
  std::string text;
};

// Returns the owned particles' words, column after column, or nothing if the device has failed. The
// columns are copied one at a time, because the host may not touch a page of pinned memory that a
// download is writing.
std::vector<int32_t> DownloadColumns(const Schema& schema, ParticleSet& set) {
  const auto count = static_cast<size_t>(set.owned_count());
  const size_t bytes = count * sizeof(int32_t);
  Device& device = set.device();
  auto* pinned = count == 0 ? nullptr : static_cast<int32_t*>(device.AllocatePinned(bytes));
  if (pinned == nullptr) return {};
  const absl::Cleanup release = [&] { device.FreePinned(pinned, bytes); };
  std::vector<int32_t> words(count * schema.column_count());
  for (int column = 0; column < schema.column_count(); ++column) {
    if (!set.Holds(column)) continue;
    device.Download(pinned, set.column(column).data + set.owned().begin, bytes);
    if (!device.Sync().ok()) return {};
    std::copy_n(pinned, count, &words[column * count]);
  }
  return words;
}

void FindFault(const Model& model, ParticleSet& set, bool is_sorted, BadValue& fault) {
  const auto count = static_cast<size_t>(set.owned_count());
  const Schema& schema = model.schema;
  const std::vector<int32_t> words = DownloadColumns(schema, set);
  if (words.empty()) return;
  for (const AttributeInfo& attribute : schema.attributes()) {
    if (attribute.type == ValueType::kInt || attribute.type == ValueType::kInt64 ||
        attribute.type == ValueType::kPosition)
      continue;
    const float limit = LimitOf(model, attribute, is_sorted);
    for (size_t at = 0; at < attribute.columns * count; ++at) {
      const float value = FloatOf(words[attribute.first_column * count + at]);
      if (!std::isnan(value) && !(Abs(value) >= limit)) continue;
      const auto word = [&](int column) {
        return static_cast<uint32_t>(words[column * count + at % count]);
      };
      const int64_t id = JoinWords(word(model.core.id.column), word(model.core.id.column + 1));
      const uint32_t object = word(model.core.object.column);
      if (id >= fault.id) continue;
      fault = {
          id,
          absl::StrFormat(
              "%s%s = %g for particle %d%s", attribute.name,
              attribute.columns == 1 ? "" : std::string{'.', "xyzw"[at / count]}, value, id,
              object < model.objects.size() ? " of \"" + model.objects[object].name + "\"" : "")};
    }
  }
}

}  // namespace

void Inspector::Before(Simulation& simulation, const char* label) {
  if (!OnlyMoves(label) && finding_.empty())
    Check(simulation, absl::StrFormat("the host, before the kernel %s,", label));
}

void Inspector::After(Simulation& simulation, const char* label) {
  if (!OnlyMoves(label)) Check(simulation, absl::StrFormat("the kernel %s", last_kernel_ = label));
}

void Inspector::Check(Simulation& simulation, const std::string& writer) {
  BadValue fault;
  simulation.ForEachSet([&](ParticleSet& set, bool is_sorted) {
    FindFault(simulation.model(), set, is_sorted, fault);
  });
  if (fault.text.empty()) return finding_.clear();
  if (finding_.empty())
    finding_ =
        absl::StrFormat("%s wrote %s, in step %d", writer, fault.text, simulation.steps() + 1);
}

std::string Inspector::Diagnose(Simulation& simulation) {
  Check(simulation, "the host");
  if (!finding_.empty()) return "The first bad value: " + finding_ + ".";
  if (last_kernel_.empty()) return "No kernel had run.";
  return absl::StrFormat("No bad value was stored; the kernel %s found the fault, in step %d.",
                         last_kernel_, simulation.steps() + 1);
}

}  // namespace spindrift
