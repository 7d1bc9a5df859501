// A pinhole camera, and how one is chosen for a frame.
#pragma once

#include <glm/geometric.hpp>
#include <glm/vec3.hpp>

#include "spindrift/v1/frame.pb.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::client {

inline glm::dvec3 ToVector(const google::protobuf::RepeatedField<double>& xyz, int first = 0) {
  return {xyz[first], xyz[first + 1], xyz[first + 2]};
}

class Camera {
 public:
  // Returns the scene's camera, or else one that frames all of `action` at this aspect ratio.
  static Camera Choose(const v1::Scene& scene, const v1::Extent& action, double aspect);

  // Returns the point's right, up and forward coordinates, in metres from the eye.
  glm::dvec3 ToView(const glm::dvec3& world) const {
    const glm::dvec3 offset = world - eye_;
    return {dot(offset, right_), dot(offset, up_), dot(offset, forward_)};
  }
  // The tangent of half the vertical field of view.
  double tan_half_fov() const { return tan_half_fov_; }

 private:
  Camera(const glm::dvec3& eye, const glm::dvec3& forward, const glm::dvec3& up, double degrees);

  glm::dvec3 eye_, forward_, right_, up_;
  double tan_half_fov_;
};

}  // namespace spindrift::client
