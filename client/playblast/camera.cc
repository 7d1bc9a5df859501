#include "client/playblast/camera.h"

#include <algorithm>
#include <cmath>
#include <glm/trigonometric.hpp>

namespace spindrift::client {

Camera::Camera(const glm::dvec3& eye, const glm::dvec3& forward, const glm::dvec3& up,
               double degrees)
    : eye_(eye), forward_(normalize(forward)), tan_half_fov_(std::tan(glm::radians(degrees) / 2)) {
  // Looking along `up` leaves the roll undefined. A top view then has -z at the top of the picture.
  for (const glm::dvec3& candidate : {normalize(up), glm::dvec3(0, 0, -1), glm::dvec3(0, 1, 0)}) {
    right_ = cross(forward_, candidate);
    if (length(right_) > 1e-6) break;
  }
  right_ = normalize(right_);
  up_ = cross(right_, forward_);
}

Camera Camera::Choose(const v1::Scene& scene, const v1::Extent& action, double aspect) {
  const v1::Camera& named = scene.camera();
  if (scene.has_camera()) {
    const glm::dvec3 eye = ToVector(named.position());
    return {eye, ToVector(named.look_at()) - eye,
            named.up().empty() ? glm::dvec3(0, 1, 0) : ToVector(named.up()), named.fov()};
  }
  // The default view is from the front, a little to the right and above, as in the viewer.
  const glm::dvec3 low = ToVector(action.min()) - scene.spacing();
  const glm::dvec3 high = ToVector(action.max()) + scene.spacing();
  Camera camera((low + high) / 2.0, {-0.45, -0.38, -1}, {0, 1, 0}, named.fov());
  constexpr double kMargin = 1.08;
  double distance = 0;
  for (int corner = 0; corner < 8; ++corner) {
    const glm::dvec3 view =
        camera.ToView({(corner & 1) != 0 ? high.x : low.x, (corner & 2) != 0 ? high.y : low.y,
                       (corner & 4) != 0 ? high.z : low.z});
    const double extent = std::max(std::abs(view.x) / aspect, std::abs(view.y));
    distance = std::max(distance, kMargin * extent / camera.tan_half_fov_ - view.z);
  }
  camera.eye_ -= camera.forward_ * distance;
  return camera;
}

}  // namespace spindrift::client
