// The files that `convert` and `mesh` read.
#pragma once

#include "client/job/convert.h"

namespace spindrift::client {

class ConvertInput {
 public:
  static absl::StatusOr<ConvertInput> Find(const CacheSource& source, const Notify& notify);

  const std::vector<int32_t>& frames() const { return frames_; }
  bool Has(int64_t frame) const { return std::ranges::binary_search(frames_, frame); }
  std::string Path(int32_t frame) const { return is_one_file_ ? source_.path : names_.Path(frame); }
  void AddTo(Destinations& destinations) const;

  // Returns the frames of a --frames list. For an empty list it returns all the frames, and reports
  // any gaps through `notify`.
  absl::StatusOr<std::vector<int32_t>> Choose(const std::string& list, const Notify& notify) const;
  // Fails unless the frames from `first` to `last` can be taken to be of one simulation.
  absl::Status CheckOneSimulation(int32_t first, int32_t last) const;
  absl::StatusOr<CacheFile> Read(int32_t frame) const;
  // Returns the origin for files that are made from a frame. An unmarked input is identified by its
  // bytes, so its origin is known only after Read or Identify.
  Origin OriginOf(int32_t frame) const;
  void Identify(int32_t frame) const;

 private:
  ConvertInput(CacheSource source, const CacheFormat& format, CacheNames names)
      : source_(std::move(source)), format_(&format), names_(std::move(names)) {}

  const Origin& StoredOrigin(int32_t frame) const;
  uint64_t DigestOfFrame(int32_t frame) const;

  CacheSource source_;
  const CacheFormat* format_;
  CacheNames names_;
  bool is_one_file_ = false;
  std::vector<int32_t> frames_;
  // These cache what has been read so far, by frame.
  mutable std::map<int32_t, Origin> stored_;
  mutable std::map<int32_t, uint64_t> digests_;
  mutable std::set<int32_t> identified_;
};

}  // namespace spindrift::client
