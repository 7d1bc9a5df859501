#include "gpu/geometry/deformation.h"

#include "gpu/device/interrupt.h"

namespace spindrift {

Deformation::Deformation(std::shared_ptr<const Mesh> mesh, Keys keys)
    : mesh_(std::move(mesh)),
      keys_(std::move(keys)),
      bounds_(keys_.displacements.size() + 1),
      travels_(keys_.displacements.size()) {
  for (int key = 0; key < std::ssize(bounds_); ++key) {
    PollInterrupt();
    for (size_t vertex = 0; vertex < mesh_->source().vertices.size(); ++vertex) {
      const Vec3d position = VertexAt(key, vertex);
      bounds_[key].Include(position);
      if (key == 0) continue;
      travels_[key - 1] = Max(travels_[key - 1], Length(position - VertexAt(key - 1, vertex)));
    }
  }
}

Deformation::Span Deformation::SpanOf(double from, double to) const {
  const auto in_keys = [&](double time) { return (time - keys_.start) / keys_.seconds_apart; };
  const auto last = static_cast<double>(travels_.size() - 1);
  const auto key = static_cast<int>(Clamp(in_keys((from + to) / 2), 0.0, last));
  return {key, Clamp(in_keys(from) - key, 0.0, 1.0), Clamp(in_keys(to) - key, 0.0, 1.0)};
}

Bounds Deformation::Swept(const Span& span) const {
  Bounds swept = Mix(bounds_[span.key], bounds_[span.key + 1], span.from);
  swept.Include(Mix(bounds_[span.key], bounds_[span.key + 1], span.to));
  return swept;
}

Vec3d Deformation::VertexAt(int key, size_t vertex) const {
  const Vec3d& first = mesh_->source().vertices[vertex];
  return key == 0 ? first : first + Cast<double>(keys_.displacements[key - 1][vertex]);
}

Triangle Deformation::TriangleAt(int key, size_t triangle) const {
  const Face corners = mesh_->CornersOf(triangle);
  return {VertexAt(key, corners[0]), VertexAt(key, corners[1]), VertexAt(key, corners[2])};
}

std::vector<Triangle> Deformation::TrianglesAt(int key) const {
  std::vector<Triangle> triangles(mesh_->triangles().size());
  for (size_t i = 0; i < triangles.size(); ++i) triangles[i] = TriangleAt(key, i);
  return triangles;
}

int64_t Deformation::bytes() const {
  return static_cast<int64_t>(keys_.displacements.size() * keys_.displacements[0].size() *
                              sizeof(Vec3f));
}

}  // namespace spindrift
