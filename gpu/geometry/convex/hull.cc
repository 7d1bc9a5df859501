#include "gpu/geometry/convex/hull.h"

#include <libqhull_r/libqhull_r.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <memory>

#include "gpu/device/interrupt.h"

namespace spindrift {
namespace {

// A ray is parallel to a face if the squared sine of the angle between them is no more than this.
constexpr double kParallelSineSquared = 1e-12;
// A hull is flat if its volume is no more than this fraction of the cube of its box's diagonal.
constexpr double kFlatHullVolume = 1e-10;

// Qhull has no callback for cancellation, so this write hook on its progress log serves as one.
ssize_t StopIfInterrupted(void* qh, const char* /*report*/, size_t bytes) {
  if (IsInterrupted()) static_cast<qhT*>(qh)->STOPadd = 1;
  return static_cast<ssize_t>(bytes);
}

// Returns the hull's faces as indices of `points`, or no faces if Qhull fails.
std::vector<Face> RunQhull(std::vector<Vec3d>& points) {
  const auto qh = std::make_unique<qhT>();
  const std::unique_ptr<FILE, int (*)(FILE*)> log(
      fopencookie(qh.get(), "w", {.write = StopIfInterrupted}), fclose);
  setlinebuf(log.get());
  qh_zero(qh.get(), log.get());
  char options[] = "qhull Qt Q12 Pp TF200";
  std::vector<Face> faces;
  if (qh_new_qhull(qh.get(), 3, static_cast<int>(points.size()), &points[0].x, False, options,
                   nullptr, log.get()) == 0 &&
      qh->STOPadd == 0) {
    for (facetT* facet = qh->facet_list; facet->next != nullptr; facet = facet->next) {
      Face& face = faces.emplace_back();
      for (int corner = 0; corner < 3; ++corner) {
        face[corner] =
            qh_pointid(qh.get(), static_cast<vertexT*>(facet->vertices->e[corner].p)->point);
      }
      const Triangle triangle{points[face[0]], points[face[1]], points[face[2]]};
      if (Dot(triangle.Normal(), {facet->normal[0], facet->normal[1], facet->normal[2]}) < 0) {
        std::swap(face[1], face[2]);
      }
    }
  }
  qh_freeqhull(qh.get(), False);
  int blocks_left = 0;
  int bytes_left = 0;
  qh_memfreeshort(qh.get(), &blocks_left, &bytes_left);
  PollInterrupt();
  return faces;
}

}  // namespace

double Hull::Volume() const {
  double sum = 0;
  for (const Face& face : mesh.faces) {
    const Triangle triangle = mesh.TriangleOf(face);
    sum += Dot(triangle.a - mesh.vertices[0], triangle.Normal());
  }
  return sum / 6;
}

Vec3d Hull::Centre() const {
  const Vec3d& apex = mesh.vertices[0];
  Vec3d moment = {};
  for (const Face& face : mesh.faces) {
    const auto [a, b, c] = mesh.TriangleOf(face);
    moment += (a + b + c - apex * 3) * (Dot(a - apex, Cross(b - a, c - a)) / 24);
  }
  return apex + moment / Volume();
}

double Hull::RayExit(const Vec3d& point, const Vec3d& ray) const {
  PollInterrupt();
  double min_t = kFar;
  for (const Face& face : mesh.faces) {
    const Triangle triangle = mesh.TriangleOf(face);
    const Vec3d normal = triangle.Normal();
    const double rate = Dot(ray, normal);
    // A ray that is parallel to a face does not leave through it, whichever way `rate` is rounded.
    if (rate > 0 && rate * rate > kParallelSineSquared * Dot(normal, normal) * Dot(ray, ray)) {
      min_t = Min(min_t, Dot(triangle.a - point, normal) / rate);
    }
  }
  return Max(min_t, 0.0);
}

std::optional<Hull> HullOf(std::span<const Vec3d> points) {
  if (points.size() < 4) return std::nullopt;
  // Qhull's rounding error is relative to the largest coordinate, so the points are moved to the
  // origin.
  std::vector<Vec3d> near_origin;
  for (const Vec3d& point : points) near_origin.push_back(point - points[0]);
  std::vector<Face> faces = RunQhull(near_origin);
  for (Face& face : faces) std::rotate(face.begin(), std::ranges::min_element(face), face.end());
  std::ranges::sort(faces);

  Hull hull{{.is_watertight = true}};
  std::map<int32_t, int32_t> new_indices;
  for (Face face : faces) {
    PollInterrupt();
    for (int32_t& corner : face) {
      const auto [found, is_new] = new_indices.try_emplace(corner, new_indices.size());
      if (is_new) hull.mesh.vertices.push_back(points[corner]);
      corner = found->second;
    }
    hull.mesh.faces.push_back(face);
  }
  Bounds bounds;
  for (const Vec3d& vertex : hull.mesh.vertices) bounds.Include(vertex);
  const double size = Length(bounds.size());
  if (faces.empty() || !(hull.Volume() > kFlatHullVolume * size * size * size)) return std::nullopt;
  return hull;
}

}  // namespace spindrift
