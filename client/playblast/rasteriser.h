// Finds the pixels that a sphere, a triangle or a line covers. Points are in Camera::ToView's
// space. `plot` is called with each pixel's index and its inverse depth.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <glm/common.hpp>
#include <glm/geometric.hpp>

#include "client/playblast/picture.h"

namespace spindrift::client {

class Rasteriser {
 public:
  // `tan_half_fov` is the camera's. Anything nearer than `near` metres is clipped.
  Rasteriser(const Resolution& size, double tan_half_fov, double near)
      : size_(size), focal_(size.height / (2 * tan_half_fov)), near_(near) {}

  // The pixels that one metre spans at a depth of one metre.
  double focal() const { return focal_; }

  // `plot` also gets the normal, whose axes are right, up and towards the eye.
  template <class Plot>
  void Sphere(const glm::dvec3& centre, double radius, const Plot& plot) const {
    if (centre.z < near_ + radius) return;
    const glm::dvec3 middle = Project(centre);
    // A smaller sphere could fall between the centres of four pixels.
    constexpr double kMinRadiusPixels = 0.75;
    const double extent = std::max(radius * focal_ * middle.z, kMinRadiusPixels);
    const auto per_pixel = static_cast<float>(1 / extent);
    const auto [top, bottom] = Span(middle.y - extent, middle.y + extent, size_.height);
    const auto [left, right] = Span(middle.x - extent, middle.x + extent, size_.width);
    for (int y = top; y < bottom; ++y) {
      for (int x = left; x < right; ++x) {
        const float across = static_cast<float>(x + 0.5 - middle.x) * per_pixel;
        const float up = static_cast<float>(middle.y - y - 0.5) * per_pixel;
        const float rest = 1 - across * across - up * up;
        if (rest <= 0) continue;
        const glm::vec3 normal(across, up, std::sqrt(rest));
        plot(Index(x, y), static_cast<float>(1 / (centre.z - radius * normal.z)), normal);
      }
    }
  }

  template <class Plot>
  void Triangle(const std::array<glm::dvec3, 3>& corners, const Plot& plot) const {
    std::array<glm::dvec3, 4> kept;
    int count = 0;
    for (int i = 0; i < 3; ++i) {
      const glm::dvec3& a = corners[i];
      const glm::dvec3& b = corners[(i + 1) % 3];
      if (a.z >= near_) kept[count++] = Project(a);
      if ((a.z >= near_) != (b.z >= near_)) {
        kept[count++] = Project(mix(a, b, (near_ - a.z) / (b.z - a.z)));
      }
    }
    for (int i = 2; i < count; ++i) Fill(kept[0], kept[i - 1], kept[i], plot);
  }

  // `plot` also gets how far along the line the pixel is, from 0 to 1.
  template <class Plot>
  void Line(const glm::dvec3& from, const glm::dvec3& to, int width, const Plot& plot) const {
    const auto [first, last] = Visible(from, to);
    if (!(first < last)) return;
    const glm::dvec3 a = Project(mix(from, to, first));
    const glm::dvec3 b = Project(mix(from, to, last));
    const bool steep = std::abs(b.y - a.y) > std::abs(b.x - a.x);
    const int along = steep ? 1 : 0;
    const std::array<int, 2> sides = {size_.width, size_.height};
    const auto [begin, end] =
        Span(std::min(a[along], b[along]), std::max(a[along], b[along]), sides[along]);
    for (int step = begin; step < end; ++step) {
      const double t = (step + 0.5 - a[along]) / (b[along] - a[along]);
      const glm::dvec3 point = mix(a, b, t);
      const double middle = point[1 - along];
      const auto [low, high] = Span(middle - width / 2.0, middle + width / 2.0, sides[1 - along]);
      for (int side = low; side < high; ++side) {
        plot(steep ? Index(side, step) : Index(step, side), static_cast<float>(point.z),
             glm::mix(first, last, t * b.z / point.z));
      }
    }
  }

 private:
  // Returns x and y in pixels, and the inverse depth.
  glm::dvec3 Project(const glm::dvec3& point) const {
    const double inverse_depth = 1 / point.z;
    return {size_.width / 2.0 + point.x * focal_ * inverse_depth,
            size_.height / 2.0 - point.y * focal_ * inverse_depth, inverse_depth};
  }

  size_t Index(int x, int y) const { return static_cast<size_t>(y) * size_.width + x; }

  // Returns the half-open range of pixels in a row or column whose centres are from `low` to
  // `high`.
  static std::pair<int, int> Span(double low, double high, int count) {
    if (!(low < high)) return {0, 0};
    const auto pixel = [count](double edge) {
      return static_cast<int>(std::ceil(std::clamp<double>(edge - 0.5, 0, count)));
    };
    return {pixel(low), pixel(high)};
  }

  // Returns the range of a line's parameter that lies beyond the near plane.
  std::pair<double, double> Visible(const glm::dvec3& from, const glm::dvec3& to) const {
    if (from.z < near_ && to.z < near_) return {0, 0};
    const double cut = (near_ - from.z) / (to.z - from.z);
    return {from.z < near_ ? cut : 0, to.z < near_ ? cut : 1};
  }

  template <class Plot>
  void Fill(glm::dvec3 a, glm::dvec3 b, glm::dvec3 c, const Plot& plot) const {
    if (a.y > b.y) std::swap(a, b);
    if (b.y > c.y) std::swap(b, c);
    if (a.y > b.y) std::swap(a, b);
    const auto [top, bottom] = Span(a.y, c.y, size_.height);
    for (int y = top; y < bottom; ++y) {
      const auto crossing = [row = y + 0.5](const glm::dvec3& from, const glm::dvec3& to) {
        return mix(from, to, (row - from.y) / (to.y - from.y));
      };
      glm::dvec3 left = crossing(a, c);
      glm::dvec3 right = y + 0.5 < b.y ? crossing(a, b) : crossing(b, c);
      if (left.x > right.x) std::swap(left, right);
      const double rate = (right.z - left.z) / (right.x - left.x);
      const auto [begin, end] = Span(left.x, right.x, size_.width);
      for (int x = begin; x < end; ++x) {
        plot(Index(x, y), static_cast<float>(left.z + rate * (x + 0.5 - left.x)));
      }
    }
  }

  Resolution size_;
  double focal_, near_;
};

}  // namespace spindrift::client
