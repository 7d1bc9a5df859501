// The files that a run's --out patterns and --frames ask for.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "client/cache/cache_writer.h"
#include "client/output/run_origins.h"
#include "client/output/surface_plan.h"
#include "client/playblast/playblast.h"
#include "proto/files/work_folder.h"
#include "spindrift/v1/service.pb.h"

namespace spindrift::client {

class Outputs {
 public:
  // Empty `frames` means all of the scene's. Touches no file.
  static absl::StatusOr<Outputs> Plan(const v1::Scene& scene,
                                      const std::vector<std::string>& patterns,
                                      const std::string& frames, const Resolution& resolution = {},
                                      const CacheOptions& cache = {});

  // Adds a PLY of each frame's contacts.
  absl::Status AddContacts(const v1::Scene& scene, const std::string& pattern);

  // Adds a cache of each frame's meshes.
  absl::Status AddSurfaces(const v1::Scene& scene, const std::string& pattern,
                           const SurfaceOptions& options);

  // Adds a JSON file of each frame's skeletons.
  absl::Status AddPoses(const v1::Scene& scene, const std::string& pattern);

  const std::vector<v1::FrameRange>& frames() const { return frames_; }
  int32_t first_frame() const;
  int32_t last_frame() const;
  bool empty() const { return sequences_.empty(); }
  bool has_particles() const;
  bool has_contacts() const;
  bool has_surfaces() const;
  bool has_playblast() const;
  bool needs_stage() const;
  std::vector<std::string> patterns() const;
  // Stands for what must not change within a sequence: a playblast's camera, size and label, or a
  // cache's options.
  std::string LookOf(const std::string& pattern) const;
  // Whether it would be wrong to start later than the first frame wanted: the user has named the
  // frames, or the pattern is a movie's.
  bool NeedsEveryFrame(const std::string& pattern) const;

  bool Wants(int64_t frame) const;
  // The first frame of a pattern that a run can write if it resumes at `frame`.
  int32_t FirstAfterResume(const std::string& pattern, int32_t frame) const;

  // A movie is made at the end, from pictures. They wait in `folder`, where a resumed run finds
  // them; with none, in a temporary one. Comes before any call below.
  absl::Status PrepareMovies(const std::filesystem::path& folder);
  // Writes nothing. Fails if one of the files must not be written, or needs a missing program.
  absl::Status CheckDestinations(Destinations& destinations);
  // Makes the folders, and fails now if a file could not be written there later.
  absl::Status CheckWritable() const;
  // A pattern's files for one frame, and for the samples that lead up to that.
  std::vector<std::string> FilesOf(const std::string& pattern, int32_t frame) const;
  std::vector<std::string> SamplesOf(const std::string& pattern, int32_t frame) const;
  // Those files are known to be of this simulation and these options.
  void Vouch(const std::string& pattern, int32_t frame);

  // Whether each of those files says that it has the state with that hash, and this run's options.
  bool HoldState(const std::string& pattern, int32_t frame, uint64_t hash) const;
  // Fails if a cache of one of those patterns has other content for this frame. Writes nothing.
  absl::Status CheckMatches(const Frame& frame, const std::set<std::string>& patterns);

  // Spans the frames within a range that are not wanted and have unmarked files. Write only
  // compares those, to learn whether they are of this simulation.
  std::optional<v1::FrameRange> FramesToCompare(int32_t first, int32_t last) const;
  // Must be told the scene before Write, and each frame that the command passes.
  RunOrigins& origins() { return *origins_; }
  // Comes before Write, where it is needed.
  void SetStage(const v1::Scene& scene, Pieces stage, Scenery::FetchForms fetch_forms);
  void SetMesher(Mesher mesher) { mesher_ = std::move(mesher); }
  // Writes nothing for a frame that is not wanted.
  absl::Status Write(const Frame& frame, const Notify& notify);
  // After the last Write, also of a run that stops short.
  absl::Status UpdateIndexes(const Notify& notify);
  // Once every frame is written.
  absl::Status WriteMovies() const;
  // For a run that got no further than `end`: shot.mp4 becomes shot.partial.mp4.
  void WritePartialMovies(int32_t end, const Notify& notify) const;
  // Removes a written frame that an edit has outdated. The movies go with the last frame.
  void Discard(int32_t frame);

 private:
  enum class Content { kParticles, kPictures, kMovie, kContacts, kSurfaces, kPoses };
  static constexpr int32_t kAllObjects = -1;

  // One file a frame.
  struct Sequence {
    std::string text;
    FilePattern pattern;
    Content content;
    int32_t object;
    std::string object_name;
    // Of a movie's pictures.
    std::filesystem::path folder;
    // Of particles, contacts and surfaces.
    std::optional<CacheWriter> cache;
    std::optional<SurfacePlan> surfaces;

    // What the user asked for, and where the frame goes. They differ for a movie.
    std::string Target(int32_t frame) const;
    std::string Path(int32_t frame) const;
    bool IsWorthComparing(int32_t frame) const {
      return cache && cache->ledger().IsWorthComparing(frame);
    }
    std::optional<int32_t> OnlyObject() const {
      return object == kAllObjects ? std::nullopt : std::optional(object);
    }
  };

  std::vector<std::string> PicturesBefore(const Sequence& movie, int32_t end) const;
  bool Has(Content content) const;
  absl::Status AddPattern(const v1::Scene& scene, const std::string& text, Content content,
                          const std::optional<SurfacePlan>& surfaces = std::nullopt);
  absl::Status AddSequence(const v1::Scene& scene, Sequence sequence);
  absl::Status WriteOrCompare(CacheWriter& cache, int32_t frame, Cloud cloud,
                              const Notify& notify) const;
  absl::Status WriteContacts(const Frame& frame, const Notify& notify);
  // With each sequence but those of contacts, and its object's particles by id.
  absl::Status ForEachSequence(
      const Frame& frame,
      absl::FunctionRef<absl::Status(Sequence&, std::span<const uint32_t>)> visit);
  absl::StatusOr<Cloud> CloudFor(const Sequence& cache, const Frame& frame,
                                 std::span<const uint32_t> particles) const;
  // `png` holds the particles' picture, once it is drawn.
  absl::Status WriteOne(Sequence& sequence, const Frame& frame, std::span<const uint32_t> particles,
                        std::string& png, const Notify& notify);

  std::vector<v1::FrameRange> frames_;
  bool frames_are_chosen_ = false;
  // The caches refer to it.
  std::unique_ptr<RunOrigins> origins_ = std::make_unique<RunOrigins>();
  double fps_ = 0;
  Resolution resolution_;
  std::string look_;
  CacheOptions cache_;
  std::string surface_look_;
  Mesher mesher_;
  bool has_tried_mesher_ = false;
  std::vector<Sequence> sequences_;
  std::optional<Playblast> playblast_;
  std::unique_ptr<wire::WorkFolder> work_folder_;
};

}  // namespace spindrift::client
