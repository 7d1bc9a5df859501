#include "gpu/rigid/drives.h"

namespace spindrift {

void FindDrives(const RigidModel& model, const BodyLayout& layout, double from, double to,
                std::vector<Drive>& drives) {
  // In 1/s, half-way through a blend.
  constexpr double kHold = 20;
  drives.clear();
  const double middle = (from + to) / 2;
  for (const KinematicTarget& puppet : model.kinematic_targets) {
    const double left = puppet.release + puppet.blend - middle;
    const int32_t body = left > 0 ? layout.Find(puppet.id) : -1;
    if (body < 0) continue;
    const Placement start = puppet.At(from);
    const Placement end = puppet.At(to);
    const Twist step = {Cast<float>(end.position - start.position),
                        RadiansOf(end.rotation.After(start.rotation.Inverse()))};
    const bool turns = !std::ranges::equal(std::bit_cast<std::array<float, 4>>(start.rotation),
                                           std::bit_cast<std::array<float, 4>>(end.rotation));
    const double hold = kHold * (to - from) * left;
    const double share =
        middle <= puppet.release ? 1 : Min(hold / (hold + middle - puppet.release), 0.999);
    drives.push_back(
        {end.position, end.rotation, body, static_cast<float>(share),
         Twist{step.linear, turns ? step.angular : Vec3f{}} * static_cast<float>(1 / (to - from))});
  }
}

}  // namespace spindrift
