#include "client/playblast/liquid_layer.h"

#include <glm/vec2.hpp>

namespace spindrift::client {
namespace {

// These are in spacings. The spheres are large enough to close the gaps between uneven particles,
// and the surface is then moved in by the erosion.
constexpr float kSplatRadius = 1.1F, kErosion = 0.5F;
// The distances of the smoothing passes. Each doubles the one before, as in an à-trous filter, and
// the last ones hide the steps where a wider pass met a silhouette. No step is under a pixel.
constexpr float kSmoothingSteps[] = {0.25F, 0.5F, 1, 2, 1, 0.5F, 0.25F, 0.1F, 0};
// Depths that bend or jump by more than this many spacings belong to separate bodies of liquid.
constexpr float kDepthRange = 4;

// The shading: ambient and diffuse light, a highlight, and the sky's reflection at grazing angles.
constexpr float kAmbient = 0.45F, kDiffuse = 0.55F, kHighlight = 0.55F, kReflection = 0.45F;
const Colour kReflectedSky(190, 220, 255);

}  // namespace

void LiquidLayer::AddParticle(const glm::dvec3& centre, const Colour& colour) {
  if (texels_.empty()) texels_.resize(size_.area());
  const glm::u8vec3 bytes = colour;
  rasteriser_.Sphere(centre, kSplatRadius * spacing_,
                     [&](size_t pixel, float inverse_depth, const glm::vec3& /*normal*/) {
                       if (inverse_depth > texels_[pixel].inverse_depth)
                         texels_[pixel] = {inverse_depth, bytes};
                     });
}

template <class Filter>
void LiquidLayer::Apply(const Filter& filter) {
  const float scale = spacing_ * static_cast<float>(rasteriser_.focal());
  for (int y = 0; y < size_.height; ++y) {
    const size_t row = static_cast<size_t>(y) * size_.width;
    for (int x = spans_[y].first; x < spans_[y].second; ++x) {
      const Texel& own = texels_[row + x];
      filtered_[row + x] =
          own.inverse_depth > 0 ? filter(x, y, own, scale * own.inverse_depth) : own;
    }
  }
  texels_.swap(filtered_);
}

void LiquidLayer::Smooth(float spacings, int dx, int dy) {
  Apply([&](int x, int y, const Texel& own, float pixels) {
    const float range = kDepthRange * spacing_ * own.inverse_depth * own.inverse_depth;
    // Near a silhouette, the step is shortened until both neighbours are on this surface.
    for (auto step = std::max(static_cast<int>(std::lrint(spacings * pixels)), 1); step > 0;
         step /= 2) {
      const Texel &a = At(x - dx * step, y - dy * step), &b = At(x + dx * step, y + dy * step);
      const float bend = a.inverse_depth + b.inverse_depth - 2 * own.inverse_depth;
      if (std::min(a.inverse_depth, b.inverse_depth) == 0 || std::abs(bend) > range) continue;
      const glm::ivec3 sum = glm::ivec3(a.colour) + glm::ivec3(b.colour) + glm::ivec3(own.colour);
      return Texel{own.inverse_depth + bend / 3, (sum + 1) / 3};
    }
    return own;
  });
}

void LiquidLayer::Erode() {
  constexpr float kDiagonal = 0.7071F;
  Apply([&](int x, int y, const Texel& own, float pixels) {
    const auto straight = static_cast<int>(kErosion * pixels);
    const auto slant = static_cast<int>(kErosion * kDiagonal * pixels);
    const float farthest = own.inverse_depth / (1 + kDepthRange * spacing_ * own.inverse_depth);
    for (const glm::ivec2 step :
         {glm::ivec2(straight, 0), {0, straight}, {slant, slant}, {slant, -slant}}) {
      for (const Texel* other : {&At(x - step.x, y - step.y), &At(x + step.x, y + step.y)}) {
        if (other->inverse_depth < farthest) return *other;
      }
    }
    return own;
  });
}

glm::vec3 LiquidLayer::NormalAt(int x, int y) const {
  const float own = At(x, y).inverse_depth;
  // The gentler side is taken, because the other may be across a silhouette.
  const auto slope = [&](int dx, int dy) {
    const float before = own - At(x - dx, y - dy).inverse_depth;
    const float after = At(x + dx, y + dy).inverse_depth - own;
    return std::abs(before) < std::abs(after) ? before : after;
  };
  const float right = slope(1, 0), down = slope(0, 1);
  const auto focal = static_cast<float>(rasteriser_.focal());
  // A plane's normal follows from its inverse depth at the picture's centre, and from its slopes.
  const float at_centre = own - right * static_cast<float>(x + 0.5 - size_.width / 2.0) -
                          down * static_cast<float>(y + 0.5 - size_.height / 2.0);
  return normalize(glm::vec3(-right * focal, down * focal, at_centre));
}

void LiquidLayer::Draw(const glm::vec3& light, Picture& picture,
                       std::vector<float>& inverse_depths) {
  if (texels_.empty()) return;
  filtered_.resize(texels_.size());
  for (int y = 0; y < size_.height; ++y) {
    int first = 0, end = size_.width;
    while (first < end && At(first, y).inverse_depth == 0) ++first;
    while (first < end && At(end - 1, y).inverse_depth == 0) --end;
    spans_.emplace_back(first, end);
  }
  Erode();
  for (const float spacings : kSmoothingSteps) {
    Smooth(spacings, 1, 0);
    Smooth(spacings, 0, 1);
  }
  const glm::vec3 halfway = normalize(light + glm::vec3(0, 0, 1));
  for (int y = 0; y < size_.height; ++y) {
    for (int x = spans_[y].first; x < spans_[y].second; ++x) {
      const Texel& texel = At(x, y);
      const size_t pixel = picture.Index(x, y);
      const float inverse_depth =
          texel.inverse_depth / (1 + kErosion * spacing_ * texel.inverse_depth);
      if (inverse_depth <= inverse_depths[pixel]) continue;
      inverse_depths[pixel] = inverse_depth;
      const glm::vec3 normal = NormalAt(x, y);
      const float grazing = 1 - std::abs(normal.z);
      // Squaring five times gives a Blinn-Phong exponent of 32.
      float highlight = std::max(dot(normal, halfway), 0.0F);
      for (int i = 0; i < 5; ++i) highlight *= highlight;
      const Colour lit =
          Colour(texel.colour) * (kAmbient + kDiffuse * std::max(dot(normal, light), 0.0F));
      picture.pixels[pixel] =
          mix(mix(lit, kReflectedSky, kReflection * grazing * grazing * grazing), Colour(255),
              kHighlight * highlight);
    }
  }
}

}  // namespace spindrift::client
