// An open tube of 50,000 triangles that bends at its middle until its two halves run into each
// other.
#pragma once

#include <cmath>
#include <filesystem>
#include <fstream>

#include <absl/strings/str_format.h>

#include "gpu/geometry/shells.h"

namespace spindrift::test {

class Limb {
 public:
  static constexpr int kRings = 251;
  static constexpr int kAround = 100;
  static constexpr double kRadius = 0.06;
  // The length of the sequence, at 24 frames a second. The limb bends and then straightens.
  static constexpr int kFrames = 37;

  // The limb lies along x from -0.4 to 0.4. The half at positive x rotates up by as much as 130°.
  static IndexedMesh At(int frame) {
    const double bend =
        130 * M_PI / 180 * std::pow(std::sin(M_PI * (frame - 1) / (kFrames - 1)), 2);
    IndexedMesh mesh;
    for (int ring = 0; ring < kRings; ++ring) {
      const double x = 0.8 * ring / (kRings - 1) - 0.4;
      // Linear blend skinning, which folds the inside of the joint through itself.
      const double weight = Clamp(0.5 + x / 0.08, 0.0, 1.0);
      for (int n = 0; n < kAround; ++n) {
        const Vec3d p = {x, kRadius * std::cos(2 * M_PI * n / kAround),
                         kRadius * std::sin(2 * M_PI * n / kAround)};
        const Vec3d rotated = {p.x * std::cos(bend) - p.y * std::sin(bend),
                               p.x * std::sin(bend) + p.y * std::cos(bend), p.z};
        mesh.vertices.push_back(Cast<double>(Cast<float>(Mix(p, rotated, weight))));
        if (ring == 0) continue;
        const int here = ring * kAround + n;
        const int next = ring * kAround + (n + 1) % kAround;
        mesh.faces.push_back({here, here - kAround, next - kAround});
        mesh.faces.push_back({here, next - kAround, next});
      }
    }
    return mesh;
  }

  // Writes the sequence as limb.#.ply.
  static void Write(const std::filesystem::path& folder) {
    for (int frame = 1; frame <= kFrames; ++frame) {
      const IndexedMesh mesh = At(frame);
      std::ofstream file(folder / absl::StrFormat("limb.%d.ply", frame), std::ios::binary);
      file << absl::StrFormat(
          "ply\nformat binary_little_endian 1.0\nelement vertex %d\nproperty double x\nproperty "
          "double y\nproperty double z\nelement face %d\nproperty list uchar int "
          "vertex_indices\nend_header\n",
          mesh.vertices.size(), mesh.faces.size());
      for (const Vec3d& p : mesh.vertices) file.write(reinterpret_cast<const char*>(&p), sizeof p);
      for (const Face& face : mesh.faces)
        file.put(3).write(reinterpret_cast<const char*>(&face), sizeof face);
    }
  }

  // Water is poured into the bend from one side, clear of the open ends. `mesh` is the YAML keys of
  // the collider's mesh.
  static std::string Scene(const std::string& mesh) {
    return absl::StrFormat(R"(frames: %d
objects: [{name: water, fluid: {}}]
spacing: 0.01
emitters: [{into: water, nozzle: {center: [-0.1, 0.2, 0.15], direction: [0, -1, -1], radius: 0.05}, speed: 1.2}]
kills: [{when: position.y < -0.3}]
colliders: [{shape: {mesh: {%s}}}])",
                           kFrames, mesh);
  }
};

}  // namespace spindrift::test
