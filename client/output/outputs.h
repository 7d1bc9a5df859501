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
  // An empty `frames` means all of the scene's frames. This call touches no file.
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
  // Returns a description of what must not change within a sequence: a playblast's camera, size and
  // label, or a cache's options.
  std::string SettingsOf(const std::string& pattern) const;
  // Returns whether the pattern must start at the first wanted frame, either because the user named
  // the frames or because it is a movie.
  bool NeedsEveryFrame(const std::string& pattern) const;

  bool Wants(int64_t frame) const;
  // The first frame of a pattern that a run can write if it resumes at `frame`.
  int32_t FirstAfterResume(const std::string& pattern, int32_t frame) const;

  // A movie is encoded at the end, from pictures. They are kept in `folder`, where a resumed run
  // finds them, or in a temporary folder if that is empty. Call this before any method below.
  absl::Status PrepareMovies(const std::filesystem::path& folder);
  // Writes nothing. Fails if one of the files must not be written, or needs a missing program.
  absl::Status CheckDestinations(Destinations& destinations);
  // Makes the folders, and fails early if a file could not be written there.
  absl::Status CheckWritable() const;
  // These return a pattern's files for one frame, and for the samples that precede that frame.
  std::vector<std::string> FilesOf(const std::string& pattern, int32_t frame) const;
  std::vector<std::string> SamplesOf(const std::string& pattern, int32_t frame) const;
  // Records that the frame's files are of this simulation and these options.
  void MarkVerified(const std::string& pattern, int32_t frame);

  // Returns whether each of the frame's files has an origin with that hash and this run's options.
  bool FilesHaveState(const std::string& pattern, int32_t frame, uint64_t hash) const;
  // Fails if a cache of one of those patterns has other content for this frame. Writes nothing.
  absl::Status CheckMatches(const Frame& frame, const std::set<std::string>& patterns);

  // Returns the span of the frames in a range that are not wanted and have unmarked files. Write
  // only compares those frames, to learn whether the files are of this simulation.
  std::optional<v1::FrameRange> FramesToCompare(int32_t first, int32_t last) const;
  // The caller must give it the scene before Write, and every frame that the command receives.
  RunOrigins& origins() { return *origins_; }
  // If needs_stage() is true, call this before Write.
  void SetStage(const v1::Scene& scene, Pieces stage,
                Scenery::FetchChangedMeshes fetch_changed_meshes);
  void SetMesher(Mesher mesher) { mesher_ = std::move(mesher); }
  // Writes nothing for a frame that is not wanted.
  absl::Status Write(const Frame& frame, const Notify& notify);
  // Call this after the last Write, even if the run stops early.
  absl::Status UpdateIndexes(const Notify& notify);
  // Call this once every frame is written.
  absl::Status WriteMovies() const;
  // For a run that stopped before frame `end`, writes shot.partial.mp4 instead of shot.mp4.
  void WritePartialMovies(int32_t end, const Notify& notify) const;
  // Removes a written frame that an edit has outdated. Removing the last frame removes the movies
  // too.
  void Discard(int32_t frame);

 private:
  enum class Content { kParticles, kPictures, kMovie, kContacts, kSurfaces, kPoses };

  // A series of files, one for each frame.
  struct Sequence {
    std::string text;
    FilePattern pattern;
    Content content;
    // It has no value if the files hold all the objects.
    std::optional<int32_t> object;
    std::string object_name;
    // Where a movie's pictures are kept.
    std::filesystem::path folder;
    // It is set for particles, contacts and surfaces.
    std::optional<CacheWriter> cache;
    std::optional<SurfacePlan> surfaces;

    // Target is the file that the user asked for, and Path is where the frame is written. They
    // differ only for a movie.
    std::string Target(int32_t frame) const;
    std::string Path(int32_t frame) const;
    bool IsWorthComparing(int32_t frame) const {
      return cache && cache->ledger().IsWorthComparing(frame);
    }
  };

  std::vector<std::string> PicturesBefore(const Sequence& movie, int32_t end) const;
  bool Has(Content content) const;
  absl::Status AddPattern(const v1::Scene& scene, const std::string& text, Content content,
                          const std::optional<SurfacePlan>& surfaces = std::nullopt);
  absl::Status AddSequence(const v1::Scene& scene, Sequence sequence);
  absl::Status WriteOrCompare(CacheWriter& cache, int32_t frame, PointCloud cloud,
                              const Notify& notify) const;
  absl::Status WriteContacts(const Frame& frame, const Notify& notify);
  // Visits every sequence except those of contacts, with the rows of its particles sorted by id.
  absl::Status ForEachSequence(
      const Frame& frame,
      absl::FunctionRef<absl::Status(Sequence&, std::span<const uint32_t>)> visit);
  absl::StatusOr<PointCloud> CloudFor(const Sequence& cache, const Frame& frame,
                                      std::span<const uint32_t> particles) const;
  // `png` caches the picture of these particles, so that it is drawn only once.
  absl::Status WriteOne(Sequence& sequence, const Frame& frame, std::span<const uint32_t> particles,
                        std::string& png, const Notify& notify);

  std::vector<v1::FrameRange> frames_;
  bool frames_are_chosen_ = false;
  // It is on the heap because the cache writers point to it.
  std::unique_ptr<RunOrigins> origins_ = std::make_unique<RunOrigins>();
  double fps_ = 0;
  Resolution resolution_;
  std::string playblast_settings_;
  CacheOptions cache_;
  std::string surface_settings_;
  Mesher mesher_;
  bool has_tried_mesher_ = false;
  std::vector<Sequence> sequences_;
  std::optional<Playblast> playblast_;
  std::unique_ptr<wire::WorkFolder> work_folder_;
};

}  // namespace spindrift::client
