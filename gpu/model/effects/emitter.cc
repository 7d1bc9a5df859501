#include "gpu/model/effects/emitter.h"

#include "gpu/math/random.h"
#include "status_macros.h"

namespace spindrift {
namespace {

// Far more than any memory holds, and safe to add up.
constexpr double kMaxBirths = 1e15;

// Particle n is born when the rate has added up to n + ½.
int64_t Whole(double due) { return RoundToInt(due); }

}  // namespace

double Emitter::DueBy(double time) const {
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
  int64_t count = Whole(DueBy(time));
  for (const Burst& burst : bursts) count += burst.time <= time ? burst.count : 0;
  return count;
}

absl::Status Emitter::Emit(double from, double to, double earliest,
                           absl::FunctionRef<void(const Birth&)> take) const {
  const Shape& shape = source.shape();
  const double opens = Max(from, earliest);
  const bool moves = shape.motion().Changes(opens, to);
  const Pose first_pose = shape.PoseAt(opens);
  const Pose last_pose = moves ? shape.PoseAt(to) : first_pose;
  const auto bear = [&](double time, uint32_t key, int64_t number) {
    RandomStream random(key, number);
    const Pose pose = moves ? shape.PoseAt(time) : first_pose;
    const std::optional<Spot> spot = source.Pick(number, {pose, opens, time, to}, random);
    if (!spot) {
      return absl::OutOfRangeError(
          "emitter \"" + name +
          "\" has a volume too thin to find a place in; emit from its surface");
    }
    const Vec3d carried =
        (last_pose.to_world(spot->point + spot->slide) - first_pose.to_world(spot->point)) /
        (to - opens);
    const double launch = speed.At(time).x + speed_variance * random.Signed();
    take({time, pose.to_world(spot->point), spot->direction * launch + velocity + carried * inherit,
          lifetime + lifetime_variance * random.Signed(), spot->colour, spot->uv, spot->direction});
    return absl::OkStatus();
  };

  const double before = DueBy(from);
  const double after = DueBy(to);
  const double begins = Max(opens, start);
  const double lasts = Min(to, end) - begins;
  for (int64_t n = Whole(before); n < Whole(after); ++n) {
    RETURN_IF_ERROR(
        bear(begins + lasts * (static_cast<double>(n) + 0.5 - before) / (after - before), seed, n));
  }
  for (uint32_t n = 0; n < bursts.size(); ++n) {
    if (bursts[n].time <= from || bursts[n].time > to) continue;
    for (int64_t i = 0; i < bursts[n].count; ++i) {
      RETURN_IF_ERROR(bear(Max(bursts[n].time, opens), Stir(seed, n), i));
    }
  }
  return absl::OkStatus();
}

}  // namespace spindrift
