// Writes the files that output_plan.cc has settled on.
#include "client/output/outputs.h"

#include <map>
#include <numeric>

#include <absl/strings/str_cat.h>
#include <google/protobuf/util/json_util.h>

#include "client/output/frame_cloud.h"
#include "client/playblast/movie.h"
#include "proto/rpc/frame_range.h"

namespace spindrift::client {
namespace {

bool HasContent(const std::string& path) {
  std::error_code error;
  return std::filesystem::file_size(path, error) > 0 && !error;
}

absl::StatusOr<std::string> PosesText(v1::PoseFile poses) {
  poses.set_version(1);
  google::protobuf::util::JsonPrintOptions options;
  options.always_print_primitive_fields = true;
  std::string text;
  if (!google::protobuf::util::MessageToJsonString(poses, &text, options).ok())
    return absl::DataLossError("the server sent poses that cannot be written");
  return text + "\n";
}

}  // namespace

std::string Outputs::Sequence::Target(int32_t frame) const {
  return cache ? cache->names().Path(frame) : pattern.Path(frame, object_name);
}

std::string Outputs::Sequence::Path(int32_t frame) const {
  return content == Content::kMovie ? (folder / absl::StrCat(frame, ".png")).string()
                                    : Target(frame);
}

// A checkpoint does not have the contacts that led up to it.
int32_t Outputs::FirstAfterResume(const std::string& pattern, int32_t frame) const {
  const auto sequence = std::ranges::find(sequences_, pattern, &Sequence::text);
  return sequence != sequences_.end() && sequence->content == Content::kContacts ? frame + 1
                                                                                 : frame;
}

std::string Outputs::LookOf(const std::string& pattern) const {
  const auto sequence = std::ranges::find(sequences_, pattern, &Sequence::text);
  if (sequence == sequences_.end()) return "";
  if (sequence->surfaces) return cache_.Describe() + surface_look_;
  return sequence->content == Content::kPictures ? look_ : sequence->cache ? cache_.Describe() : "";
}

bool Outputs::NeedsEveryFrame(const std::string& pattern) const {
  return frames_are_chosen_ || std::ranges::any_of(sequences_, [&](const Sequence& sequence) {
           return sequence.text == pattern && sequence.content == Content::kMovie;
         });
}

absl::Status Outputs::CheckWritable() const {
  for (const Sequence& sequence : sequences_) {
    if (sequence.cache) RETURN_IF_ERROR(sequence.cache->CheckTools());
    RETURN_IF_ERROR(wire::AtomicFile::Create(sequence.Target(first_frame())).status());
  }
  return absl::OkStatus();
}

int32_t Outputs::FirstMissing(const std::string& pattern, int32_t end,
                              const std::set<int32_t>* known) const {
  for (int32_t frame = first_frame(); frame < end; ++frame) {
    if (!wire::InRanges(frames_, frame)) continue;
    if (known != nullptr && !known->contains(frame)) return frame;
    const bool has_samples = wire::InRanges(frames_, frame + 1);
    for (const Sequence& sequence : sequences_) {
      if (sequence.text != pattern) continue;
      if (!HasContent(sequence.Path(frame))) return frame;
      if (has_samples && sequence.cache && !sequence.cache->HasSamplesAfter(frame)) return frame;
    }
  }
  return end;
}

void Outputs::SetStage(const v1::Scene& scene, Pieces stage, Scenery::FetchForms fetch_forms) {
  for (Sequence& sequence : sequences_) {
    if (sequence.content != Content::kParticles || !sequence.cache->format().holds_instances)
      continue;
    for (int32_t object = 0; object < scene.objects_size(); ++object) {
      if (sequence.object == kAllObjects || sequence.object == object)
        sequence.cache->SetInstance(object, InstanceOf(stage, object));
    }
  }
  playblast_.emplace(scene, Scenery(std::move(stage), std::move(fetch_forms)), resolution_);
}

absl::Status Outputs::WriteContacts(const Frame& frame, const Notify& notify) {
  if (!frame.header.has_contacts()) return absl::OkStatus();
  const std::vector<int32_t> objects = Frame{.columns = frame.contacts}.Values<int32_t>("object");
  for (Sequence& sequence : sequences_) {
    if (sequence.content != Content::kContacts) continue;
    std::vector<uint32_t> chosen;
    for (uint32_t i = 0; i < objects.size(); ++i) {
      if (sequence.object == kAllObjects || objects[i] == sequence.object) chosen.push_back(i);
    }
    ASSIGN_OR_RETURN(Cloud cloud, CloudOf(frame.contacts, chosen));
    RETURN_IF_ERROR(sequence.cache->Write(frame.header.frame(), std::move(cloud), notify));
  }
  return absl::OkStatus();
}

absl::Status Outputs::WriteOne(Sequence& sequence, const Frame& frame,
                               std::span<const uint32_t> particles, std::string& png,
                               const Notify& notify) {
  const int32_t number = frame.header.frame();
  if (sequence.surfaces) {
    ASSIGN_OR_RETURN(Cloud mesh, sequence.surfaces->MeshOf(frame, mesher_));
    return sequence.cache->Write(number, std::move(mesh), notify);
  }
  std::vector<Surface> surfaces;
  v1::PoseFile poses;
  poses.set_frame(number);
  for (const v1::SurfaceChunk& chunk : frame.surfaces) {
    if (sequence.object != kAllObjects && chunk.object() != sequence.object) continue;
    ASSIGN_OR_RETURN(surfaces.emplace_back(), Surface::From(chunk));
    poses.mutable_skeletons()->MergeFrom(chunk.poses());
  }
  if (sequence.content == Content::kParticles) {
    ASSIGN_OR_RETURN(Cloud cloud, CloudOf(frame.columns, particles));
    AddFaces(surfaces, cloud);
    return sequence.cache->Write(number, std::move(cloud), notify);
  }
  ASSIGN_OR_RETURN(wire::AtomicFile file, wire::AtomicFile::Create(sequence.Path(number)));
  if (sequence.content == Content::kPoses) {
    ASSIGN_OR_RETURN(const std::string text, PosesText(std::move(poses)));
    RETURN_IF_ERROR(file.Write(text));
  } else {
    if (png.empty()) {
      ASSIGN_OR_RETURN(const Picture picture, playblast_.value().Draw(frame, particles, surfaces));
      ASSIGN_OR_RETURN(png, picture.ToPng());
    }
    RETURN_IF_ERROR(file.Write(png));
  }
  return file.Commit(/*durable=*/true);
}

absl::Status Outputs::Write(const Frame& frame, const Notify& notify) {
  const bool is_first = !std::exchange(has_tried_mesher_, true);
  if (!wire::InRanges(frames_, frame.header.frame())) {
    // A wrong option must not wait for the first frame that is wanted.
    const auto meshed = std::ranges::find(sequences_, Content::kSurfaces, &Sequence::content);
    return is_first && meshed != sequences_.end()
               ? meshed->surfaces.value().MeshOf(frame, mesher_).status()
               : absl::OkStatus();
  }
  RETURN_IF_ERROR(WriteContacts(frame, notify));
  const std::vector<int64_t> ids = frame.Values<int64_t>("id");
  const std::vector<int32_t> objects = frame.Values<int32_t>("object");
  if ((has_particles() && std::ssize(ids) != frame.header.particles()) ||
      objects.size() != ids.size()) {
    return absl::DataLossError("the server sent a frame without ids or objects");
  }
  std::vector<uint32_t> by_id(ids.size());
  std::iota(by_id.begin(), by_id.end(), 0);
  std::ranges::sort(by_id, {}, [&](uint32_t i) { return ids[i]; });

  std::vector<uint32_t> chosen;
  std::map<int32_t, std::string> pictures;
  for (Sequence& sequence : sequences_) {
    if (sequence.content == Content::kContacts) continue;
    chosen.clear();
    std::ranges::copy_if(by_id, std::back_inserter(chosen), [&](uint32_t i) {
      return sequence.object == kAllObjects || objects[i] == sequence.object;
    });
    RETURN_IF_ERROR(WriteOne(sequence, frame, chosen, pictures[sequence.object], notify));
  }
  return absl::OkStatus();
}

absl::Status Outputs::UpdateIndexes() {
  for (Sequence& sequence : sequences_) {
    if (sequence.cache) RETURN_IF_ERROR(sequence.cache->UpdateIndex());
  }
  return absl::OkStatus();
}

std::vector<std::string> Outputs::PicturesBefore(const Sequence& movie, int32_t end) const {
  std::vector<std::string> pictures;
  for (int32_t frame = first_frame(); frame < end; ++frame) {
    if (wire::InRanges(frames_, frame)) pictures.push_back(movie.Path(frame));
  }
  return pictures;
}

absl::Status Outputs::WriteMovies() const {
  for (const Sequence& sequence : sequences_) {
    if (sequence.content != Content::kMovie) continue;
    RETURN_IF_ERROR(
        WriteMovie(PicturesBefore(sequence, last_frame() + 1), fps_, sequence.Target(0)));
  }
  return absl::OkStatus();
}

void Outputs::WritePartialMovies(int32_t end, const Notify& notify) const {
  for (const Sequence& sequence : sequences_) {
    if (sequence.content != Content::kMovie || end <= first_frame()) continue;
    const std::string path =
        std::filesystem::path(sequence.Target(0)).replace_extension(".partial.mp4");
    const absl::Status written = WriteMovie(PicturesBefore(sequence, end), fps_, path);
    notify(written.ok() ? "the frames so far are in " + path : std::string(written.message()));
  }
}

void Outputs::Discard(int32_t frame) {
  if (!wire::InRanges(frames_, frame)) return;
  std::error_code ignored;
  for (Sequence& sequence : sequences_) {
    if (sequence.cache) {
      sequence.cache->Discard(frame);
      continue;
    }
    std::filesystem::remove(sequence.Path(frame), ignored);
    // This run has written a movie only if it got to the last frame.
    if (frame == last_frame()) std::filesystem::remove(sequence.Target(frame), ignored);
  }
}

}  // namespace spindrift::client
