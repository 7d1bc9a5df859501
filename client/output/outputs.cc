// The part of Outputs that writes the files which output_plan.cc has planned.
#include "client/output/outputs.h"

#include <map>
#include <numeric>

#include <absl/strings/str_cat.h>
#include <google/protobuf/util/json_util.h>

#include "client/output/frame_cloud.h"
#include "client/output/publish.h"
#include "client/playblast/movie.h"
#include "proto/rpc/frame_range.h"

namespace spindrift::client {
namespace {

absl::StatusOr<std::vector<Surface>> SurfacesOf(const Frame& frame, std::optional<int32_t> object) {
  std::vector<Surface> surfaces;
  for (const v1::SurfaceChunk& chunk : frame.surfaces) {
    if (chunk.object() != object.value_or(chunk.object())) continue;
    ASSIGN_OR_RETURN(surfaces.emplace_back(), Surface::From(chunk));
  }
  return surfaces;
}

absl::StatusOr<std::string> PosesText(const Frame& frame, std::optional<int32_t> object) {
  v1::PoseFile poses;
  poses.set_version(1);
  poses.set_frame(frame.header.frame());
  for (const v1::SurfaceChunk& chunk : frame.surfaces) {
    if (chunk.object() == object.value_or(chunk.object()))
      poses.mutable_skeletons()->MergeFrom(chunk.poses());
  }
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

// A checkpoint does not hold the contacts of its own frame.
int32_t Outputs::FirstAfterResume(const std::string& pattern, int32_t frame) const {
  const auto sequence = std::ranges::find(sequences_, pattern, &Sequence::text);
  return sequence != sequences_.end() && sequence->content == Content::kContacts ? frame + 1
                                                                                 : frame;
}

std::string Outputs::SettingsOf(const std::string& pattern) const {
  const auto sequence = std::ranges::find(sequences_, pattern, &Sequence::text);
  if (sequence == sequences_.end()) return "";
  if (sequence->surfaces) return cache_.Describe() + surface_settings_;
  return sequence->content == Content::kPictures ? playblast_settings_
         : sequence->cache                       ? cache_.Describe()
                                                 : "";
}

bool Outputs::NeedsEveryFrame(const std::string& pattern) const {
  return frames_are_chosen_ || std::ranges::any_of(sequences_, [&](const Sequence& sequence) {
           return sequence.text == pattern && sequence.content == Content::kMovie;
         });
}

bool Outputs::Wants(int64_t frame) const { return wire::InRanges(frames_, frame); }

absl::Status Outputs::CheckWritable() const {
  for (const Sequence& sequence : sequences_)
    RETURN_IF_ERROR(wire::AtomicFile::Create(sequence.Target(first_frame())).status());
  return absl::OkStatus();
}

std::vector<std::string> Outputs::FilesOf(const std::string& pattern, int32_t frame) const {
  std::vector<std::string> paths;
  for (const Sequence& sequence : sequences_) {
    if (sequence.text == pattern) paths.push_back(sequence.Path(frame));
  }
  return paths;
}

std::vector<std::string> Outputs::SamplesOf(const std::string& pattern, int32_t frame) const {
  std::vector<std::string> paths;
  for (const Sequence& sequence : sequences_) {
    if (sequence.text == pattern && sequence.cache)
      std::ranges::move(sequence.cache->SamplePaths(frame), std::back_inserter(paths));
  }
  return paths;
}

void Outputs::MarkVerified(const std::string& pattern, int32_t frame) {
  for (Sequence& sequence : sequences_) {
    if (sequence.text == pattern && sequence.cache) sequence.cache->ledger().MarkVerified(frame);
  }
}

bool Outputs::FilesHaveState(const std::string& pattern, int32_t frame, uint64_t hash) const {
  return std::ranges::all_of(sequences_, [&](const Sequence& sequence) {
    if (sequence.text != pattern) return true;
    const Origin found = ReadOrigin(sequence.Path(frame));
    return sequence.cache && found.hash == hash &&
           found.HasOptionsOf(sequence.cache->ledger().OwnOrigin(frame));
  });
}

absl::Status Outputs::CheckMatches(const Frame& frame, const std::set<std::string>& patterns) {
  const int32_t number = frame.header.frame();
  if (!Wants(number)) return absl::OkStatus();
  return ForEachSequence(frame, [&](Sequence& sequence, std::span<const uint32_t> particles) {
    if (!patterns.contains(sequence.text) || !sequence.cache ||
        !sequence.cache->names().IsOnDisk(number))
      return absl::OkStatus();
    ASSIGN_OR_RETURN(PointCloud cloud, CloudFor(sequence, frame, particles));
    ASSIGN_OR_RETURN(const bool matches, sequence.cache->Matches(number, std::move(cloud)));
    return matches ? absl::OkStatus()
                   : absl::InvalidArgumentError(absl::StrCat(
                         "cannot resume from frame ", number, ": ", sequence.Path(number),
                         " is another run's; remove the files ", sequence.text,
                         " to have them written again, or choose another name"));
  });
}

std::optional<v1::FrameRange> Outputs::FramesToCompare(int32_t first, int32_t last) const {
  std::optional<v1::FrameRange> range;
  for (const Sequence& sequence : sequences_) {
    if (!sequence.cache) continue;
    for (const int32_t frame : sequence.cache->ledger().UnverifiedFrames(first, last)) {
      if (!range) {
        range.emplace().set_first(frame);
        range->set_last(frame);
      }
      range->set_first(std::min(range->first(), frame));
      range->set_last(std::max(range->last(), frame));
    }
  }
  return range;
}

void Outputs::SetStage(const v1::Scene& scene, Pieces stage,
                       Scenery::FetchChangedMeshes fetch_changed_meshes) {
  std::map<int32_t, Pieces> instances;
  for (const v1::StagePiece& piece : stage) {
    if (piece.has_instance_of()) instances[piece.instance_of()].push_back(piece);
  }
  for (Sequence& sequence : sequences_) {
    if (sequence.content != Content::kParticles || !sequence.cache->format().holds_instances)
      continue;
    for (const auto& [object, pieces] : instances) {
      if (!sequence.object || sequence.object == object)
        sequence.cache->SetInstance(object, InstanceOf(pieces, object));
    }
  }
  playblast_.emplace(scene, Scenery(std::move(stage), std::move(fetch_changed_meshes)),
                     resolution_);
}

absl::Status Outputs::WriteOrCompare(CacheWriter& cache, int32_t frame, PointCloud cloud,
                                     const Notify& notify) const {
  return Wants(frame) ? cache.Write(frame, std::move(cloud), notify)
                      : cache.Compare(frame, std::move(cloud));
}

absl::Status Outputs::WriteContacts(const Frame& frame, const Notify& notify) {
  if (!frame.header.has_contacts()) return absl::OkStatus();
  const int32_t number = frame.header.frame();
  const std::vector<int32_t> objects = Frame{.columns = frame.contacts}.Values<int32_t>("object");
  for (Sequence& sequence : sequences_) {
    if (sequence.content != Content::kContacts ||
        (!Wants(number) && !sequence.IsWorthComparing(number)))
      continue;
    std::vector<uint32_t> chosen;
    for (uint32_t i = 0; i < objects.size(); ++i) {
      if (!sequence.object || objects[i] == sequence.object) chosen.push_back(i);
    }
    ASSIGN_OR_RETURN(PointCloud cloud, CloudOf(frame.contacts, chosen));
    RETURN_IF_ERROR(WriteOrCompare(*sequence.cache, number, std::move(cloud), notify));
  }
  return absl::OkStatus();
}

absl::StatusOr<PointCloud> Outputs::CloudFor(const Sequence& cache, const Frame& frame,
                                             std::span<const uint32_t> particles) const {
  if (cache.surfaces) return cache.surfaces->MeshOf(frame, mesher_);
  ASSIGN_OR_RETURN(const std::vector<Surface> surfaces, SurfacesOf(frame, cache.object));
  ASSIGN_OR_RETURN(PointCloud cloud, CloudOf(frame.columns, particles));
  AddFaces(surfaces, cloud);
  return cloud;
}

absl::Status Outputs::WriteOne(Sequence& sequence, const Frame& frame,
                               std::span<const uint32_t> particles, std::string& png,
                               const Notify& notify) {
  const int32_t number = frame.header.frame();
  if (!Wants(number) && !sequence.IsWorthComparing(number)) return absl::OkStatus();
  if (sequence.cache) {
    ASSIGN_OR_RETURN(PointCloud cloud, CloudFor(sequence, frame, particles));
    return WriteOrCompare(*sequence.cache, number, std::move(cloud), notify);
  }
  ASSIGN_OR_RETURN(wire::AtomicFile file, wire::AtomicFile::Create(sequence.Path(number)));
  if (sequence.content == Content::kPoses) {
    ASSIGN_OR_RETURN(const std::string text, PosesText(frame, sequence.object));
    RETURN_IF_ERROR(file.Write(text));
  } else {
    if (png.empty()) {
      ASSIGN_OR_RETURN(const std::vector<Surface> surfaces, SurfacesOf(frame, sequence.object));
      ASSIGN_OR_RETURN(const Picture picture, playblast_.value().Draw(frame, particles, surfaces));
      ASSIGN_OR_RETURN(png, picture.ToPng());
    }
    RETURN_IF_ERROR(file.Write(png));
  }
  return file.Commit(/*durable=*/true);
}

absl::Status Outputs::Write(const Frame& frame, const Notify& notify) {
  const bool is_first = !std::exchange(has_tried_mesher_, true);
  const int32_t number = frame.header.frame();
  if (!Wants(number) && std::ranges::none_of(sequences_, [&](const Sequence& sequence) {
        return sequence.IsWorthComparing(number);
      })) {
    // Meshing the first frame reports a bad surface option at once, even if that frame is not
    // wanted.
    const auto meshed = std::ranges::find(sequences_, Content::kSurfaces, &Sequence::content);
    return is_first && meshed != sequences_.end()
               ? meshed->surfaces.value().MeshOf(frame, mesher_).status()
               : absl::OkStatus();
  }
  RETURN_IF_ERROR(WriteContacts(frame, notify));
  std::map<std::optional<int32_t>, std::string> pictures;
  return ForEachSequence(frame, [&](Sequence& sequence, std::span<const uint32_t> particles) {
    return WriteOne(sequence, frame, particles, pictures[sequence.object], notify);
  });
}

absl::Status Outputs::ForEachSequence(
    const Frame& frame,
    absl::FunctionRef<absl::Status(Sequence&, std::span<const uint32_t>)> visit) {
  const std::vector<int64_t> ids = frame.Values<int64_t>("id");
  const std::vector<int32_t> objects = frame.Values<int32_t>("object");
  if ((has_particles() && std::ssize(ids) != frame.header.particles()) ||
      objects.size() != ids.size()) {
    return absl::DataLossError("the server sent a frame without ids or objects");
  }
  std::vector<uint32_t> by_id(ids.size());
  std::iota(by_id.begin(), by_id.end(), 0);
  std::ranges::sort(by_id, {}, [&](uint32_t i) { return ids[i]; });

  std::map<std::optional<int32_t>, std::vector<uint32_t>> of_objects;
  if (std::ranges::any_of(sequences_,
                          [](const Sequence& each) { return each.object.has_value(); })) {
    for (const uint32_t i : by_id) of_objects[objects[i]].push_back(i);
  }
  of_objects[std::nullopt] = std::move(by_id);
  for (Sequence& sequence : sequences_) {
    if (sequence.content == Content::kContacts) continue;
    RETURN_IF_ERROR(visit(sequence, of_objects[sequence.object]));
  }
  return absl::OkStatus();
}

absl::Status Outputs::UpdateIndexes(const Notify& notify) {
  std::set<std::string> told;
  for (Sequence& sequence : sequences_) {
    if (!sequence.cache) continue;
    // A pattern with {object} has many sequences, and one line is enough for all of them.
    RETURN_IF_ERROR(sequence.cache->Finish([&](const std::string& line) {
      if (told.insert(sequence.text).second) notify(line);
    }));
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
    RETURN_IF_ERROR(WriteMovie(PicturesBefore(sequence, last_frame() + 1), fps_, sequence.Target(0),
                               Movie::kWhole));
  }
  return absl::OkStatus();
}

void Outputs::WritePartialMovies(int32_t end, const Notify& notify) const {
  for (const Sequence& sequence : sequences_) {
    if (sequence.content != Content::kMovie || end <= first_frame()) continue;
    const std::string path =
        UnusedOrOwnPath(std::filesystem::path(sequence.Target(0)).replace_extension(".partial.mp4"),
                        IsPartialMovie);
    const absl::Status written =
        WriteMovie(PicturesBefore(sequence, end), fps_, path, Movie::kPartial);
    notify(written.ok() ? "the frames so far are in " + path : std::string(written.message()));
  }
}

void Outputs::Discard(int32_t frame) {
  if (!wire::InRanges(frames_, frame)) return;
  for (Sequence& sequence : sequences_) {
    if (sequence.cache) {
      sequence.cache->Discard(frame);
      continue;
    }
    RemoveOutput(sequence.Path(frame));
    // This run has written a movie only if it reached the last frame.
    if (frame == last_frame()) RemoveOutput(sequence.Target(frame));
  }
}

}  // namespace spindrift::client
