// The part of Outputs that works out which files a job's flags ask for, and checks them.
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "client/hash/sha256.h"
#include "client/output/frame_cloud.h"
#include "client/output/frame_list.h"
#include "client/output/outputs.h"
#include "client/playblast/movie.h"
#include "proto/rpc/status.h"
#include "proto/scene/edits.h"
#include "proto/scene/timeline.h"

namespace spindrift::client {
namespace {

std::string ShortHash(const std::string& text) { return Sha256Hex(text).substr(0, 12); }

std::string WithoutLeadingDot(std::string path) {
  while (path.starts_with("./") && !path.starts_with(".//")) path.erase(0, 2);
  return path;
}

std::string ExtensionOf(const std::string& path) {
  return absl::AsciiStrToLower(std::filesystem::path(path).extension().string());
}

}  // namespace

absl::StatusOr<Outputs> Outputs::Plan(const v1::Scene& scene,
                                      const std::vector<std::string>& patterns,
                                      const std::string& frames, const Resolution& resolution,
                                      const CacheOptions& cache) {
  Outputs outputs;
  outputs.fps_ = scene.fps();
  outputs.resolution_ = resolution;
  outputs.cache_ = cache;
  outputs.playblast_settings_ =
      ShortHash(absl::StrCat(resolution.width, "x", resolution.height, wire::DraftReason(scene),
                             scene.camera().SerializeAsString()));
  const int32_t first = scene.start_frame();
  const int32_t last = wire::LastFrame(scene);
  outputs.frames_are_chosen_ = !frames.empty();
  ASSIGN_OR_RETURN(outputs.frames_,
                   ParseFrameList(frames.empty() ? absl::StrCat(first, "-", last) : frames));
  if (outputs.first_frame() < first || outputs.last_frame() > last) {
    return absl::InvalidArgumentError(absl::StrCat("--frames ", frames, ": the scene's frames are ",
                                                   first, " to ", last,
                                                   "; for others, --set frames or start_frame"));
  }
  for (const std::string& pattern : patterns) {
    const Content content = ExtensionOf(pattern) == ".png"   ? Content::kPictures
                            : ExtensionOf(pattern) == ".mp4" ? Content::kMovie
                                                             : Content::kParticles;
    const absl::Status added = outputs.AddPattern(scene, WithoutLeadingDot(pattern), content);
    if (!added.ok()) return wire::Prefixed("--out " + pattern + ": ", added);
  }
  return outputs;
}

absl::Status Outputs::AddContacts(const v1::Scene& scene, const std::string& pattern) {
  const auto reports = [](const v1::Object& object) {
    return object.rigid().has_events() || object.ragdoll().has_events();
  };
  const auto breaks = [](const v1::Joint& joint) {
    return joint.has_break_force() || joint.has_break_torque();
  };
  const absl::Status added =
      std::ranges::any_of(scene.colliders(), &v1::Collider::has_events) ||
              std::ranges::any_of(scene.objects(), reports) ||
              std::ranges::any_of(scene.joints(), breaks)
          ? AddPattern(scene, WithoutLeadingDot(pattern), Content::kContacts)
          : absl::InvalidArgumentError(
                "no collider reports any; give one, or a rigid body, \"events: {}\"");
  return added.ok() ? added : wire::Prefixed("--contacts " + pattern + ": ", added);
}

absl::Status Outputs::AddSurfaces(const v1::Scene& scene, const std::string& pattern,
                                  const SurfaceOptions& options) {
  surface_settings_ = options.Describe();
  const absl::StatusOr<SurfacePlan> plan = SurfacePlan::Make(scene, options);
  const absl::Status added =
      plan.ok() ? AddPattern(scene, WithoutLeadingDot(pattern), Content::kSurfaces, *plan)
                : plan.status();
  return added.ok() ? added : wire::Prefixed("--surface " + pattern + ": ", added);
}

absl::Status Outputs::AddPoses(const v1::Scene& scene, const std::string& pattern) {
  const absl::Status added = std::ranges::any_of(scene.objects(), &v1::Object::has_ragdoll)
                                 ? AddPattern(scene, WithoutLeadingDot(pattern), Content::kPoses)
                                 : absl::InvalidArgumentError("the scene has no ragdoll");
  return added.ok() ? added : wire::Prefixed("--poses " + pattern + ": ", added);
}

absl::Status Outputs::AddPattern(const v1::Scene& scene, const std::string& text, Content content,
                                 const std::optional<SurfacePlan>& surfaces) {
  const auto fits = [&](const CacheFormat& format) {
    return content != Content::kSurfaces || format.holds_faces;
  };
  const CacheFormat* format = CacheFormat::Of(text);
  if ((content == Content::kParticles || content == Content::kSurfaces) &&
      (format == nullptr || !fits(*format))) {
    return absl::InvalidArgumentError(
        absl::StrCat("the extension chooses the format, and must be ", CacheFormat::List(fits),
                     content == Content::kParticles ? "; or for a playblast, .png or .mp4" : ""));
  }
  for (const auto& [kind, needed] :
       {std::pair(Content::kPoses, ".json"), {Content::kContacts, ".ply"}}) {
    if (content == kind && ExtensionOf(text) != needed)
      return absl::InvalidArgumentError(absl::StrCat("the name must end in ", needed));
  }
  const FilePattern pattern(text);
  RETURN_IF_ERROR(pattern.CheckFields());
  if (content == Content::kMovie && pattern.has_frame()) {
    return absl::InvalidArgumentError("a movie holds every frame, so its name takes no number");
  }
  if (!pattern.has_object())
    return AddSequence(
        scene, {text, pattern, content, std::nullopt, scene.objects(0).name(), {}, {}, surfaces});
  for (int32_t i = 0; i < scene.objects_size(); ++i) {
    Sequence sequence = {text, pattern, content, i, scene.objects(i).name()};
    if (surfaces && sequence.surfaces.emplace(surfaces->Only(i)).objects().empty()) continue;
    RETURN_IF_ERROR(AddSequence(scene, std::move(sequence)));
  }
  return absl::OkStatus();
}

absl::Status Outputs::AddSequence(const v1::Scene& scene, Sequence sequence) {
  if (const CacheFormat* format = CacheFormat::Of(sequence.text)) {
    CacheOptions options = cache_;
    if (sequence.content == Content::kContacts) options.samples = 1;
    const Shot shot = ShotOf(scene, sequence.object);
    const std::string step = sequence.surfaces ? kSurfacingStep + surface_settings_
                             : sequence.content == Content::kContacts ? "contacts"
                                                                      : "";
    const auto origin_of = [origins = origins_.get(), step](int32_t frame) {
      Origin origin = origins->At(frame);
      origin.AddSource(step);
      return origin;
    };
    ASSIGN_OR_RETURN(
        sequence.cache,
        CacheWriter::Make(*format, sequence.pattern, sequence.object_name,
                          sequence.surfaces ? sequence.surfaces->Narrow(shot) : shot, options,
                          scene.start_frame(), wire::LastFrame(scene), origin_of));
  }
  const std::string path = sequence.Target(first_frame());
  if (sequence.content != Content::kMovie && first_frame() != last_frame() &&
      path == sequence.Target(last_frame()))
    return FilePattern::NeedsFrame(sequence.text);
  sequences_.push_back(std::move(sequence));
  return absl::OkStatus();
}

absl::Status Outputs::CheckDestinations(Destinations& destinations) {
  std::vector<int32_t> wanted;
  for (int32_t frame = first_frame(), last = last_frame(); frame <= last; ++frame) {
    if (Wants(frame)) wanted.push_back(frame);
  }
  const auto check = [&](Sequence& sequence) {
    if (sequence.cache) return sequence.cache->CheckDestinations(wanted, destinations);
    RETURN_IF_ERROR(destinations.Claim(sequence.Target(wanted[0])));
    for (size_t i = 1; sequence.content != Content::kMovie && i < wanted.size(); ++i)
      RETURN_IF_ERROR(destinations.Check(sequence.Target(wanted[i])));
    return absl::OkStatus();
  };
  for (Sequence& sequence : sequences_) {
    const char* flag = sequence.content == Content::kSurfaces   ? "--surface "
                       : sequence.content == Content::kContacts ? "--contacts "
                       : sequence.content == Content::kPoses    ? "--poses "
                                                                : "--out ";
    if (const absl::Status checked = check(sequence); !checked.ok())
      return wire::Prefixed(flag + sequence.text + ": ", checked);
  }
  return absl::OkStatus();
}

int32_t Outputs::first_frame() const {
  return std::ranges::min(frames_, {}, &v1::FrameRange::first).first();
}

int32_t Outputs::last_frame() const {
  return std::ranges::max(frames_, {}, &v1::FrameRange::last).last();
}

std::vector<std::string> Outputs::patterns() const {
  std::vector<std::string> patterns;
  for (const Sequence& sequence : sequences_) {
    if (patterns.empty() || patterns.back() != sequence.text) patterns.push_back(sequence.text);
  }
  return patterns;
}

bool Outputs::Has(Content content) const {
  return std::ranges::count(sequences_, content, &Sequence::content) > 0;
}

bool Outputs::has_playblast() const { return Has(Content::kPictures) || Has(Content::kMovie); }
bool Outputs::has_contacts() const { return Has(Content::kContacts); }
bool Outputs::has_surfaces() const { return Has(Content::kSurfaces) || Has(Content::kPoses); }
bool Outputs::has_particles() const { return has_playblast() || Has(Content::kParticles); }

bool Outputs::needs_stage() const {
  return has_playblast() || std::ranges::any_of(sequences_, [](const Sequence& sequence) {
           return sequence.content == Content::kParticles &&
                  sequence.cache->format().holds_instances;
         });
}

absl::Status Outputs::PrepareMovies(const std::filesystem::path& folder) {
  if (!Has(Content::kMovie)) return absl::OkStatus();
  RETURN_IF_ERROR(CheckFfmpeg());
  if (folder.empty()) {
    ASSIGN_OR_RETURN(work_folder_, wire::WorkFolder::Create());
  }
  for (Sequence& sequence : sequences_) {
    if (sequence.content != Content::kMovie) continue;
    sequence.folder = (folder.empty() ? work_folder_->path() : folder) /
                      ("pictures-" + ShortHash(playblast_settings_ + sequence.Target(0)));
  }
  return absl::OkStatus();
}

}  // namespace spindrift::client
