#include "gpu/model/rigid/skeleton.h"

#include <algorithm>

namespace spindrift {
namespace {

// A vertex is in the hull of its heaviest bone, and of any other that has this much of it.
constexpr float kMinWeight = 0.4F;

std::vector<std::vector<Vec3d>> PointsByBone(const Skeleton& skeleton) {
  std::vector<std::vector<Vec3d>> points(skeleton.bones.size());
  for (size_t i = 0; i < skeleton.pulls.size(); ++i) {
    const Skeleton::Pull& pull = skeleton.pulls[i];
    for (int n = 0; n == 0 || (n < 4 && pull.weights[n] >= kMinWeight); ++n)
      points[pull.bones[n]].push_back(skeleton.skin.vertices[i]);
  }
  // A coarse skin may have only a ring round a bone, which its two ends make solid.
  std::vector<std::vector<Vec3d>> with_ends = points;
  for (size_t i = 0; i < points.size(); ++i) {
    const Skeleton::Bone& bone = skeleton.bones[i];
    if (points[i].empty() || bone.parent < 0 || points[bone.parent].empty()) continue;
    with_ends[i].push_back(bone.rest.offset);
    with_ends[bone.parent].push_back(bone.rest.offset);
  }
  return with_ends;
}

double VolumeOf(const std::vector<Vec3d>& points) {
  const std::optional<Hull> hull = points.size() < 4 ? std::nullopt : HullOf(points);
  return hull ? hull->Volume() : 0;
}

}  // namespace

Affine Skeleton::MoveAt(int32_t bone, double time) const {
  const std::vector<Affine>& moves = bones[bone].moves;
  if (moves.size() == 1 || time <= 0) return moves[0];
  double share = time / seconds;
  share = loops ? share - static_cast<double>(static_cast<int64_t>(share)) : Min(share, 1.0);
  const double place = share * static_cast<double>(moves.size() - 1);
  const size_t key = Min(static_cast<size_t>(place), moves.size() - 2);
  const Affine& from = moves[key];
  const Affine& to = moves[key + 1];
  const double late = place - static_cast<double>(key);
  return {Mix(from.x, to.x, late), Mix(from.y, to.y, late), Mix(from.z, to.z, late),
          Mix(from.offset, to.offset, late)};
}

std::vector<Hull> Skeleton::Divide(double least_share) {
  const std::vector<std::vector<Vec3d>> points = PointsByBone(*this);
  std::vector<double> volumes;
  double total = 0;
  for (const std::vector<Vec3d>& own : points) total += volumes.emplace_back(VolumeOf(own));
  if (total == 0) return {};
  const double least = Min(least_share * total, std::ranges::max(volumes));
  for (int32_t i = 0; i < std::ssize(bones); ++i) {
    Bone& bone = bones[i];
    bone.part = bone.parent < 0 ? -1 : bones[bone.parent].part;
    if (volumes[i] < least) continue;
    // Limbs under a root that has no skin hang from the first of them.
    parts.push_back({i, parts.empty() ? -1 : Max(bone.part, 0), {}});
    bone.part = static_cast<int32_t>(parts.size() - 1);
  }
  std::vector<std::vector<Vec3d>> joined(parts.size());
  for (size_t i = 0; i < bones.size(); ++i) {
    bones[i].part = Max(bones[i].part, 0);
    std::ranges::copy(points[i], std::back_inserter(joined[bones[i].part]));
  }
  std::vector<Hull> hulls;
  for (size_t i = 0; i < parts.size(); ++i) {
    std::optional<Hull> hull = HullOf(joined[i]);
    if (!hull) return {};
    parts[i].centre = hulls.emplace_back(*std::move(hull)).Centre();
  }
  return hulls;
}

}  // namespace spindrift
