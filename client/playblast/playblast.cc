#include "client/playblast/playblast.h"

#include <cstring>
#include <glm/gtc/quaternion.hpp>
#include <glm/mat4x3.hpp>
#include <glm/vec4.hpp>

#include "client/playblast/camera.h"
#include "client/playblast/caption.h"
#include "client/playblast/liquid_layer.h"
#include "client/playblast/rasteriser.h"
#include "proto/scene/edits.h"
#include "status_macros.h"

namespace spindrift::client {
namespace {

// The viewer uses the same colours.
const Colour kObjectColours[] = {{58, 150, 240},  {242, 160, 58}, {84, 200, 132}, {232, 96, 112},
                                 {168, 130, 240}, {70, 206, 214}, {226, 208, 84}, {226, 130, 200}};
const Colour kSkyTop(20, 23, 29);
const Colour kSkyBottom(42, 47, 57);
const Colour kCollider(176, 184, 198);
const glm::vec3 kLight = normalize(glm::vec3(-0.35, 0.7, 0.62));

constexpr float kBackdropOpacity = 0.16F;
constexpr float kColliderOpacity = 0.45F;
// These are in spacings. Particles overlap a little, so that a heap shows no holes.
constexpr double kParticleRadius = 0.62;
constexpr double kWhitewaterRadius = 0.3;
// Even the fastest particle keeps a trace of its object's colour.
constexpr float kMaxWhiteness = 0.85F;

// The attribute `whitewater` is 3 for a bubble.
constexpr int32_t kBubble = 3;

using Stage = std::vector<const v1::StagePiece*>;
using Corners = std::array<glm::dvec3, 3>;

// Returns whether anything sets the attribute `colour` of an object's particles.
bool HasOwnColour(const v1::Scene& scene, const std::string& object) {
  const auto passes = [&](const v1::Emitter& emitter) {
    return emitter.into() == object && std::ranges::count(emitter.pass_on(), "colour") > 0;
  };
  const auto sets = [&](const v1::Attribute& attribute) {
    return attribute.name() == "colour" &&
           (attribute.objects().empty() || std::ranges::count(attribute.objects(), object) > 0);
  };
  return std::ranges::any_of(scene.emitters(), passes) ||
         std::ranges::any_of(scene.attributes(), sets);
}

// Calls `use` on each run of N points in `floats`.
template <size_t N, class Use>
void ForEachRun(const std::string& floats, const google::protobuf::RepeatedField<double>& matrix,
                const Use& use) {
  const glm::dmat4x3 to_world(ToVector(matrix), ToVector(matrix, 3), ToVector(matrix, 6),
                              ToVector(matrix, 9));
  std::array<glm::vec3, N> own;
  std::array<glm::dvec3, N> placed;
  for (size_t at = 0; at + sizeof own <= floats.size(); at += sizeof own) {
    std::memcpy(own.data(), &floats[at], sizeof own);
    for (size_t i = 0; i < N; ++i) placed[i] = to_world * glm::dvec4(own[i], 1);
    use(placed);
  }
}

// How one object's particles are drawn.
struct Appearance {
  bool has_own_colour;
  bool is_rigid;
  bool is_liquid;
  // It is empty if the particles are drawn as spheres.
  std::vector<Corners> instance;
  bool has_surface = false;
};

std::vector<Appearance> AppearancesOf(const v1::Scene& scene, const Stage& instances,
                                      std::span<const Surface> surfaces) {
  std::vector<Appearance> appearances;
  for (const v1::Object& object : scene.objects())
    appearances.push_back(
        {HasOwnColour(scene, object.name()), object.has_rigid(), object.has_fluid()});
  for (const v1::StagePiece* piece : instances) {
    ForEachRun<3>(piece->triangles(), piece->rest_pose(), [&](const Corners& corners) {
      appearances[piece->instance_of()].instance.push_back(corners);
    });
  }
  for (const Surface& surface : surfaces)
    appearances[surface.object % appearances.size()].has_surface = true;
  return appearances;
}

// One frame's picture while it is being drawn, supersampled to twice the final size.
class Drawing {
 public:
  Drawing(const v1::Scene& scene, const v1::FrameHeader& header, const Resolution& size)
      : scene_(scene),
        header_(header),
        picture_({2 * size.width, 2 * size.height}),
        camera_(Camera::Choose(scene, header.action(), size.aspect())),
        rasteriser_(picture_.size, camera_.tan_half_fov(), scene.spacing() / 100),
        inverse_depths_(picture_.pixels.size()),
        line_width_(std::max(size.height / 360, 1)) {
    for (int y = 0; y < picture_.size.height; ++y) {
      const float down = static_cast<float>(y) / static_cast<float>(picture_.size.height);
      std::fill_n(&picture_.pixels[picture_.Index(0, y)], picture_.size.width,
                  glm::u8vec3(mix(kSkyTop, kSkyBottom, down)));
    }
  }

  Picture Finish() const { return picture_.Halved(); }

  // Particles are always in front of a plane or a container's far side, so those are drawn as a
  // backdrop. The other colliders are drawn last and translucent, because a cup would hide what it
  // holds.
  void DrawColliders(const Stage& stage, bool backdrop) {
    std::vector<float> layer(inverse_depths_.size());
    std::vector<uint8_t> shades(inverse_depths_.size());
    for (const v1::StagePiece* each : stage) {
      const v1::StagePiece& piece = *each;
      const v1::Collider& collider = scene_.colliders(piece.collider());
      if (backdrop != (collider.container() || collider.shape().has_plane())) continue;
      const bool farthest = collider.container();
      ForEach<3>(piece, piece.triangles(), [&](const std::array<glm::dvec3, 3>& corners) {
        const uint8_t shade = Shade(corners);
        rasteriser_.Triangle(corners, [&](size_t pixel, float inverse_depth) {
          if (shades[pixel] != 0 && (inverse_depth < layer[pixel]) != farthest) return;
          layer[pixel] = inverse_depth;
          shades[pixel] = shade;
        });
      });
    }
    for (size_t pixel = 0; pixel < layer.size(); ++pixel) {
      if (layer[pixel] <= inverse_depths_[pixel]) continue;
      picture_.Blend(pixel, kCollider * (static_cast<float>(shades[pixel]) / 255),
                     backdrop ? kBackdropOpacity : kColliderOpacity);
    }
  }

  void DrawOutlines(const Stage& stage) {
    for (const v1::StagePiece* each : stage) {
      const v1::StagePiece& piece = *each;
      ForEach<2>(piece, piece.edges(), [&](const std::array<glm::dvec3, 2>& ends) {
        rasteriser_.Line(ends[0], ends[1], line_width_,
                         [&](size_t pixel, float inverse_depth, double) {
                           if (inverse_depth > inverse_depths_[pixel])
                             picture_.Blend(pixel, kCollider, kColliderOpacity);
                         });
      });
    }
  }

  // Draws a ground grid whose pitch is a power of ten, and which fades with distance from the
  // action.
  void DrawGrid() {
    const glm::dvec3 low = ToVector(header_.action().min());
    const glm::dvec3 high = ToVector(header_.action().max());
    const double extent = std::max(distance(low, high), scene_.spacing());
    const double pitch = std::pow(10, std::floor(std::log10(extent / 2.5)));
    const glm::dvec3 centre = round((low + high) / (2 * pitch)) * glm::dvec3(pitch, 0, pitch);
    const int lines = static_cast<int>(extent / pitch);
    for (int line = -lines; line <= lines; ++line) {
      for (const glm::dvec3& along : {glm::dvec3(1, 0, 0), glm::dvec3(0, 0, 1)}) {
        const glm::dvec3 middle = centre + glm::dvec3(along.z, 0, along.x) * (line * pitch);
        rasteriser_.Line(camera_.ToView(middle - along * extent),
                         camera_.ToView(middle + along * extent), line_width_,
                         [&](size_t pixel, float /*inverse_depth*/, double t) {
                           const double out = std::hypot(2 * t - 1, line * pitch / extent);
                           const auto opacity = static_cast<float>(0.2 * (1 - out));
                           if (opacity > 0) picture_.Blend(pixel, kCollider, opacity);
                         });
      }
    }
  }

  // A particle without a colour of its own has its object's colour, and gets whiter with speed.
  void DrawParticles(const Frame& frame, std::span<const uint32_t> particles,
                     const std::vector<Appearance>& appearances) {
    const auto colours =
        frame.Values<glm::vec3>(frame.Has("colour", v1::Column::FLOAT32, 3) ? "colour" : "");
    const auto orientations = frame.Values<glm::vec4>(
        frame.Has("orientation", v1::Column::FLOAT32, 4) ? "orientation" : "");
    const auto scales =
        frame.Values<glm::vec3>(frame.Has("scale", v1::Column::FLOAT32, 3) ? "scale" : "");
    const auto whitewater = frame.Values<int32_t>(scene_.whitewater().empty() ? "" : "whitewater");
    const auto positions = frame.Values<glm::vec3>("position");
    const auto velocities = frame.Values<glm::vec3>("velocity");
    const auto objects = frame.Values<uint32_t>("object");
    const double size =
        distance(ToVector(header_.action().min()), ToVector(header_.action().max()));
    const double gravity = scene_.gravity().empty() ? 0 : length(ToVector(scene_.gravity()));
    const auto fast = static_cast<float>(std::sqrt((gravity > 0 ? gravity : 9.81) * size));
    LiquidLayer liquid(rasteriser_, picture_.size, scene_.spacing());
    for (const uint32_t i : particles) {
      const Appearance& appearance = appearances[objects[i] % appearances.size()];
      if (appearance.has_surface) continue;
      const int32_t whitewater_kind = i < whitewater.size() ? whitewater[i] : 0;
      Colour colour = kObjectColours[objects[i] % std::size(kObjectColours)];
      if (appearance.has_own_colour && !colours.empty()) {
        colour = clamp(colours[i], 0.0F, 1.0F) * 255.0F;
      } else if (whitewater_kind > 0) {
        colour = whitewater_kind == kBubble ? Colour(190, 225, 250) : Colour(255);
      } else if (appearance.instance.empty()) {
        colour = mix(colour, Colour(255), std::min(kMaxWhiteness, length(velocities[i]) / fast));
      }
      if (appearance.is_liquid) {
        liquid.AddParticle(camera_.ToView(positions[i]), colour);
        continue;
      }
      if (!appearance.instance.empty() && !orientations.empty()) {
        const bool is_scaled = !scales.empty() && appearance.is_rigid;
        DrawInstance(
            appearance.instance, positions[i],
            glm::dquat(orientations[i].w, orientations[i].x, orientations[i].y, orientations[i].z),
            is_scaled ? scales[i] : glm::vec3(1), colour);
        continue;
      }
      rasteriser_.Sphere(
          camera_.ToView(positions[i]),
          (whitewater_kind > 0 ? kWhitewaterRadius : kParticleRadius) * scene_.spacing(),
          [&](size_t pixel, float inverse_depth, const glm::vec3& normal) {
            if (inverse_depth <= inverse_depths_[pixel]) return;
            inverse_depths_[pixel] = inverse_depth;
            picture_.pixels[pixel] = colour * (0.6F + 0.4F * dot(normal, kLight));
          });
    }
    liquid.Draw(kLight, picture_, inverse_depths_);
  }

  void DrawSurface(const Surface& surface) {
    const Colour colour = kObjectColours[surface.object % std::size(kObjectColours)];
    std::vector<glm::dvec3> points;
    points.reserve(surface.vertices.size());
    for (const auto& [x, y, z] : surface.vertices) points.push_back(camera_.ToView({x, y, z}));
    for (const auto& [a, b, c, d] : surface.faces) {
      DrawTriangle({points[a], points[b], points[c]}, colour);
      if (d >= 0) DrawTriangle({points[a], points[c], points[d]}, colour);
    }
    // Quads lie in one plane, so without outlines they could not be told apart.
    if (!scene_.objects(surface.object % scene_.objects_size()).has_quads()) return;
    for (const Surface::Face& face : surface.faces) {
      for (int i = 0; i < 4 && face[3] >= 0; ++i) {
        rasteriser_.Line(
            points[face[i]], points[face[(i + 1) % 4]], line_width_,
            [&](size_t pixel, float, double) { picture_.Blend(pixel, kSkyTop, 0.8F); });
      }
    }
  }

 private:
  void DrawTriangle(const Corners& corners, const Colour& colour) {
    const Colour shaded = colour * (static_cast<float>(Shade(corners)) / 255);
    rasteriser_.Triangle(corners, [&](size_t pixel, float inverse_depth) {
      if (inverse_depth <= inverse_depths_[pixel]) return;
      inverse_depths_[pixel] = inverse_depth;
      picture_.pixels[pixel] = shaded;
    });
  }

  void DrawInstance(const std::vector<Corners>& triangles, const glm::dvec3& position,
                    const glm::dquat& orientation, const glm::dvec3& scale, const Colour& colour) {
    const glm::dmat3 axes = mat3_cast(orientation);
    for (Corners corners : triangles) {
      for (glm::dvec3& corner : corners)
        corner = camera_.ToView(position + axes * (corner * scale));
      DrawTriangle(corners, colour);
    }
  }

  // Calls `use` on each run of N points in `floats`, as the camera sees them in this frame.
  template <size_t N, class Use>
  void ForEach(const v1::StagePiece& piece, const std::string& floats, const Use& use) const {
    const auto* matrix = &piece.rest_pose();
    for (const v1::ColliderPose& pose : header_.colliders()) {
      if (pose.collider() == piece.collider()) matrix = &pose.matrix();
    }
    ForEachRun<N>(floats, *matrix, [&](std::array<glm::dvec3, N> points) {
      for (glm::dvec3& point : points) point = camera_.ToView(point);
      use(points);
    });
  }

  // Returns the brightness of the side that faces the eye, which is never zero.
  static uint8_t Shade(const std::array<glm::dvec3, 3>& corners) {
    glm::dvec3 normal = cross(corners[1] - corners[0], corners[2] - corners[0]);
    if (!(length(normal) > 0)) return 1;
    normal = normalize(dot(normal, corners[0]) > 0 ? -normal : normal);
    return static_cast<uint8_t>(160 + 95 * dot(glm::vec3(normal.x, normal.y, -normal.z), kLight));
  }

  const v1::Scene& scene_;
  const v1::FrameHeader& header_;
  Picture picture_;
  const Camera camera_;
  const Rasteriser rasteriser_;
  // The depth buffer of the particles and surfaces. It is zero where nothing has been drawn.
  std::vector<float> inverse_depths_;
  const int line_width_;
};

}  // namespace

absl::StatusOr<Picture> Playblast::Draw(const Frame& frame, std::span<const uint32_t> particles,
                                        std::span<const Surface> surfaces) {
  const v1::FrameHeader& header = frame.header;
  ASSIGN_OR_RETURN(const Stage stage, scenery_.At(header));
  Stage colliders;
  Stage instances;
  for (const v1::StagePiece* piece : stage)
    (piece->has_instance_of() ? instances : colliders).push_back(piece);
  const bool is_valid =
      header.action().min_size() == 3 && header.action().max_size() == 3 &&
      (particles.empty() || (frame.Has("position", v1::Column::FLOAT32, 3) &&
                             frame.Has("velocity", v1::Column::FLOAT32, 3) &&
                             frame.Has("object", v1::Column::INT32, 1))) &&
      std::ranges::all_of(header.colliders(),
                          [](const v1::ColliderPose& pose) { return pose.matrix_size() == 12; }) &&
      std::ranges::all_of(stage, [&](const v1::StagePiece* piece) {
        const int index = piece->has_instance_of() ? piece->instance_of() : piece->collider();
        return piece->rest_pose_size() == 12 && index >= 0 &&
               index < (piece->has_instance_of() ? scene_.objects_size() : scene_.colliders_size());
      });
  if (!is_valid) return absl::DataLossError("the server sent a frame that cannot be drawn");

  Drawing drawing(scene_, header, size_);
  drawing.DrawColliders(colliders, /*backdrop=*/true);
  drawing.DrawGrid();
  for (const Surface& surface : surfaces) drawing.DrawSurface(surface);
  drawing.DrawParticles(frame, particles, AppearancesOf(scene_, instances, surfaces));
  drawing.DrawColliders(colliders, /*backdrop=*/false);
  drawing.DrawOutlines(colliders);
  Picture picture = drawing.Finish();
  DrawCaption(std::to_string(header.frame()), Corner::kBottomRight, kCollider, picture);
  if (!wire::DraftReason(scene_).empty()) {
    DrawCaption("DRAFT", Corner::kBottomLeft, {255, 184, 64}, picture);
  }
  return picture;
}

}  // namespace spindrift::client
