// Draws liquids as a surface, in screen space (after van der Laan, Green and Sainz 2009). Their
// particles go into a depth image as spheres, which is smoothed and then shaded by its slopes.
#pragma once

#include <vector>

#include "client/playblast/picture.h"
#include "client/playblast/rasteriser.h"

namespace spindrift::client {

class LiquidLayer {
 public:
  // `spacing` is the scene's.
  LiquidLayer(const Rasteriser& rasteriser, const Resolution& size, double spacing)
      : rasteriser_(rasteriser), size_(size), spacing_(static_cast<float>(spacing)) {}

  // `centre` is in Camera::ToView's space. Of two particles at one depth, the earlier shows.
  void AddParticle(const glm::dvec3& centre, const Colour& colour);
  // Draws the surface wherever it is nearer than `inverse_depths`, and updates those. `light` is a
  // direction whose axes are right, up and towards the eye. Call it once.
  void Draw(const glm::vec3& light, Picture& picture, std::vector<float>& inverse_depths);

 private:
  struct Texel {
    // It is zero where there is no liquid. A plane is linear in it, so smoothing keeps planes flat.
    float inverse_depth = 0;
    glm::u8vec3 colour = {};
  };

  // Replaces each texel that has liquid with filter(x, y, the texel, a spacing there in pixels).
  template <class Filter>
  void Apply(const Filter& filter);
  // Averages each texel with the two that are `spacings` away along a direction.
  void Smooth(float spacings, int dx, int dy);
  // Shrinks the silhouettes of the enlarged spheres back to the liquid's size.
  void Erode();
  glm::vec3 NormalAt(int x, int y) const;
  // A texel beyond the picture's edge is the one at the edge.
  const Texel& At(int x, int y) const {
    return texels_[static_cast<size_t>(std::clamp(y, 0, size_.height - 1)) * size_.width +
                   std::clamp(x, 0, size_.width - 1)];
  }

  const Rasteriser& rasteriser_;
  const Resolution size_;
  const float spacing_;
  // Both are empty until there is a particle.
  std::vector<Texel> texels_, filtered_;
  // The half-open range of each row's pixels that have liquid.
  std::vector<std::pair<int, int>> spans_;
};

}  // namespace spindrift::client
