#include "gpu/rigid/drives.h"

#include "gpu/model/tuning/rigid.h"

namespace spindrift {

void FindKinematicDrives(const RigidModel& model, const BodyLayout& layout, double from, double to,
                         std::vector<KinematicDrive>& drives) {
  drives.clear();
  const double middle = (from + to) / 2;
  for (const KinematicTarget& target : model.kinematic_targets) {
    const double remaining = target.release + target.blend - middle;
    const int32_t body = remaining > 0 ? layout.Find(target.id) : BodyLayout::kAbsent;
    if (body == BodyLayout::kAbsent) continue;
    const Placement start = target.At(from);
    const Placement end = target.At(to);
    const Twist step = {Cast<float>(end.position - start.position),
                        RadiansOf(end.rotation.After(start.rotation.Inverse()))};
    const bool rotates = !std::ranges::equal(std::bit_cast<std::array<float, 4>>(start.rotation),
                                             std::bit_cast<std::array<float, 4>>(end.rotation));
    const double strength = kBlendVelocityRate * (to - from) * remaining;
    const double weight =
        middle <= target.release
            ? 1
            : Min(strength / (strength + middle - target.release), kMaxBlendWeight);
    drives.push_back({end.position, end.rotation, body, static_cast<float>(weight),
                      Twist{step.linear, rotates ? step.angular : Vec3f{}} *
                          static_cast<float>(1 / (to - from))});
  }
}

}  // namespace spindrift
