#include "gpu/model/effects/emitter.h"

#include "gpu/math/random.h"
#include "status_macros.h"

namespace spindrift {
namespace {

// A cap on a count of births. It is far more than any memory holds, and sums of it cannot overflow.
constexpr double kMaxBirths = 1e15;

// Particle n is born when the integral of the rate reaches n + ½.
int64_t BirthCount(double due) { return RoundToInt(due); }

}  // namespace

double Emitter::IntegratedRate(double time) const {
  const double until = Min(time, end);
  double sum = 0;
  double from = start;
  const auto add_up_to = [&](double to) {
    if (to <= from) return;
    sum += (rate.At(from).x + rate.At(to).x) / 2 * (to - from);
    from = to;
  };
  for (const Track::Key& key : rate.keys) add_up_to(Min(key.time, until));
  add_up_to(until);
  return Min(sum, kMaxBirths);
}

int64_t Emitter::BornBy(double time) const {
  int64_t count = BirthCount(IntegratedRate(time));
  for (const Burst& burst : bursts) count += burst.time <= time ? burst.count : 0;
  return count;
}

absl::Status Emitter::Emit(double from, double to, double earliest,
                           absl::FunctionRef<void(const Birth&)> take) const {
  const Shape& shape = source.shape();
  const double step_start = Max(from, earliest);
  const bool moves = shape.motion().Changes(step_start, to);
  const Pose first_pose = shape.PoseAt(step_start);
  const Pose last_pose = moves ? shape.PoseAt(to) : first_pose;
  const auto emit_one = [&](double time, uint32_t key, int64_t number) {
    RandomStream random(key, number);
    const Pose pose = moves ? shape.PoseAt(time) : first_pose;
    const std::optional<SourceSample> sample =
        source.Pick(number, {pose, step_start, time, to}, random);
    if (!sample) {
      return absl::OutOfRangeError(
          "emitter \"" + name +
          "\" has a volume too thin to find a place in; emit from its surface");
    }
    const Vec3d source_velocity = (last_pose.to_world(sample->point + sample->displacement) -
                                   first_pose.to_world(sample->point)) /
                                  (to - step_start);
    const double launch = speed.At(time).x + speed_variance * random.Signed();
    take({time, pose.to_world(sample->point),
          sample->direction * launch + velocity + source_velocity * inherit,
          lifetime + lifetime_variance * random.Signed(), sample->colour, sample->uv,
          sample->direction});
    return absl::OkStatus();
  };

  const double before = IntegratedRate(from);
  const double after = IntegratedRate(to);
  const double rate_start = Max(step_start, start);
  const double rate_seconds = Min(to, end) - rate_start;
  for (int64_t n = BirthCount(before); n < BirthCount(after); ++n) {
    RETURN_IF_ERROR(emit_one(
        rate_start + rate_seconds * (static_cast<double>(n) + 0.5 - before) / (after - before),
        seed, n));
  }
  for (uint32_t n = 0; n < bursts.size(); ++n) {
    if (bursts[n].time <= from || bursts[n].time > to) continue;
    for (int64_t i = 0; i < bursts[n].count; ++i) {
      RETURN_IF_ERROR(emit_one(Max(bursts[n].time, step_start), HashCombine(seed, n), i));
    }
  }
  return absl::OkStatus();
}

}  // namespace spindrift
