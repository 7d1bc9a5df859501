#include "client/scale/study.h"

#include <cmath>

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

namespace spindrift::client {
namespace {

// The scene is cut to this many frames unless the user sets them, because every run repeats them.
constexpr int kDefaultFrames = 7;
constexpr int kDefaultMaxPartitions = 8;
constexpr size_t kMaxSweeps = 8;
// Below this many particles, a step's time is nearly all fixed cost.
constexpr double kMinSweepParticles = 200;
// A trial whose particle count is within about 5% of the last one's adds nothing to a series.
constexpr double kMinLogParticleChange = 0.05;

class Runner {
 public:
  Runner(JobSpec spec, Study& study, const JobHooks& hooks)
      : spec_(std::move(spec)), study_(study), plan_(study.plan), hooks_(hooks) {}

  absl::Status Run() {
    RETURN_IF_ERROR(Prepare());
    const int first = plan_.counts[0];
    for (const int count : plan_.counts) {
      ASSIGN_OR_RETURN(study_.strong.emplace_back(), Measure("strong scaling", count, 1));
    }
    study_.weak = study_.sweep = {study_.strong[0]};
    for (const int count : std::span(plan_.counts).subspan(1)) {
      const absl::StatusOr<Trial> trial = Measure("weak scaling", count, 1.0 * count / first);
      if (!Keep(trial, study_.weak)) break;
    }
    for (double scale = 0.5; study_.sweep.size() < kMaxSweeps; scale /= 2) {
      if (study_.sweep.back().particles < kMinSweepParticles ||
          !Keep(Measure("the sweep", first, scale), study_.sweep))
        break;
    }
    spec_.options.set_partitions(Study::kTrafficPartitions);
    if (plan_.over == "ranks") spec_.options.set_ranks(1);
    ASSIGN_OR_RETURN(study_.traffic, MeasureOn(spec_, "the traffic of 32 partitions", 1, 1));
    return absl::OkStatus();
  }

 private:
  absl::Status Prepare() {
    ASSIGN_OR_RETURN(const SceneFile file, SceneFile::Load(spec_.scene_path, spec_.overrides));
    const v1::Scene& scene = file.scene();
    const auto sets_frames = [](const std::string& set) { return set.starts_with("frames="); };
    if (scene.frames() > kDefaultFrames && std::ranges::none_of(spec_.overrides, sets_frames))
      spec_.overrides.push_back(absl::StrFormat("frames=%d", kDefaultFrames));
    spacing_ = scene.spacing();
    if (plan_.over == "threads" && !spec_.server.address.empty()) {
      return absl::InvalidArgumentError(
          "a named server has its own threads; use --over partitions or ranks, or leave out "
          "--server");
    }
    ASSIGN_OR_RETURN(const Connection connection, OpenFor(spec_.server, hooks_));
    const v1::ServerInfo& info = connection.client.info();
    const bool is_named = !spec_.server.address.empty();
    const int max_count = plan_.over == "partitions"
                              ? std::max(kDefaultMaxPartitions, spec_.options.devices_size())
                          : is_named ? info.ranks()
                                     : info.threads();
    if (plan_.counts.empty()) {
      for (int count = 1; count < max_count; count *= 2) plan_.counts.push_back(count);
      plan_.counts.push_back(max_count);
    }
    std::ranges::sort(plan_.counts);
    plan_.counts.erase(std::unique(plan_.counts.begin(), plan_.counts.end()), plan_.counts.end());
    if (const int partitions = spec_.options.partitions();
        plan_.over == "ranks" && partitions > 0 && partitions < plan_.counts.back())
      return absl::InvalidArgumentError("--partitions must be at least the largest of --counts");
    if (plan_.over == "threads" && spec_.options.devices().empty())
      spec_.options.add_devices("cpu");
    if (plan_.over == "ranks" && spec_.server.threads == 0) spec_.server.threads = 1;
    if (plan_.frame_budget_ms == 0) plan_.frame_budget_ms = 1e3 / scene.fps();
    study_.scene = scene.name().empty() ? spec_.scene_path : scene.name();
    study_.release = info.release();
    study_.devices = spec_.options.devices().empty() && !info.devices().empty()
                         ? info.devices(0)
                         : absl::StrJoin(spec_.options.devices(), ", ");
    study_.dimensions = scene.planar() ? 2 : 3;
    return absl::OkStatus();
  }

  // At another spacing, a scene may fail, or may have the same number of particles as before.
  bool Keep(const absl::StatusOr<Trial>& trial, std::vector<Trial>& series) const {
    const bool differs =
        trial.ok() &&
        std::abs(std::log(trial->particles / series.back().particles)) > kMinLogParticleChange;
    if (differs) series.push_back(*trial);
    if (!differs && !hooks_.should_stop()) {
      hooks_.notify("that series ends here: " +
                    std::string(trial.ok() ? "the spacing hardly changes the scene's particles"
                                           : trial.status().message()));
    }
    return differs;
  }

  absl::StatusOr<Trial> Measure(const char* purpose, int count, double particle_scale) const {
    JobSpec spec = spec_;
    if (plan_.over == "threads") spec.server.threads = count;
    if (plan_.over == "partitions") spec.options.set_partitions(count);
    if (plan_.over == "ranks") spec.options.set_ranks(spec.server.ranks = count);
    ASSIGN_OR_RETURN(Trial trial,
                     MeasureOn(spec, absl::StrFormat("%s, %s = %d", purpose, plan_.over, count),
                               particle_scale, plan_.repeats));
    trial.count = count;
    if (plan_.over != "partitions") trial.workers = count;
    return trial;
  }

  absl::StatusOr<Trial> MeasureOn(JobSpec spec, const std::string& purpose, double particle_scale,
                                  int repeats) const {
    const double spacing = spacing_ * std::pow(particle_scale, -1.0 / study_.dimensions);
    if (particle_scale != 1) spec.overrides.push_back(absl::StrFormat("spacing=%.6g", spacing));
    hooks_.notify(absl::StrFormat("%s, spacing = %.3g", purpose, spacing));
    ASSIGN_OR_RETURN(const SceneFile scene, SceneFile::Load(spec.scene_path, spec.overrides));
    ASSIGN_OR_RETURN(const Connection connection, OpenFor(spec.server, hooks_));
    std::vector<Trial> trials(repeats);
    for (Trial& trial : trials) {
      ASSIGN_OR_RETURN(trial, RunTrial(connection.client, scene, spec.options, hooks_));
      if (trial.hashes != trials[0].hashes)
        return absl::InternalError("two runs with the same settings gave different frames");
    }
    std::ranges::sort(trials, {}, &Trial::seconds);
    return trials[trials.size() / 2];
  }

  JobSpec spec_;
  Study& study_;
  StudyPlan& plan_;
  const JobHooks& hooks_;
  double spacing_ = 0;
};

}  // namespace

std::optional<size_t> Study::FirstDifference() const {
  const std::vector<uint64_t>& expected = strong[0].hashes;
  const auto agreed = [&](const Trial& trial) {
    return static_cast<size_t>(std::ranges::mismatch(expected, trial.hashes).in1 -
                               expected.begin());
  };
  size_t first = agreed(traffic);
  for (const Trial& trial : strong) first = std::min(first, agreed(trial));
  return first < expected.size() ? std::optional(first) : std::nullopt;
}

absl::StatusOr<Study> RunStudy(const JobSpec& spec, StudyPlan plan, const JobHooks& hooks) {
  Study study{std::move(plan)};
  RETURN_IF_ERROR(Runner(spec, study, hooks).Run());
  return study;
}

}  // namespace spindrift::client
