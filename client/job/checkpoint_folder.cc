#include "client/job/checkpoint_folder.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>

#include "proto/files/checkpoint_file.h"
#include "proto/scene/scene_rules.h"

namespace spindrift::client {
namespace {

absl::StatusOr<std::vector<std::string>> UploadInPieces(const Client& client,
                                                        const std::filesystem::path& path) {
  constexpr size_t kPieceBytes = 16 << 20;
  ASSIGN_OR_RETURN(const wire::Descriptor file, wire::OpenToRead(path));
  std::vector<std::string> assets;
  for (std::string piece;; piece.clear()) {
    RETURN_IF_ERROR(wire::ReadSome(file, path, kPieceBytes, piece));
    if (piece.empty()) return assets;
    ASSIGN_OR_RETURN(assets.emplace_back(), client.Upload(piece));
  }
}

// Files that an earlier run wrote and that are gone, that the user asks for by number, or that a
// movie lacks, are worth going back for. Any other new pattern merely starts where the run does.
bool CanComplete(const Outputs& outputs, const v1::CheckpointHeader& header,
                 std::vector<std::string>& remarks) {
  for (const std::string& pattern : outputs.patterns()) {
    const auto noted = std::ranges::find(header.outputs(), pattern);
    const bool is_new = noted == header.outputs().end();
    if (const auto index = static_cast<int>(noted - header.outputs().begin());
        index < header.output_looks_size() &&
        header.output_looks(index) != outputs.LookOf(pattern)) {
      remarks = {absl::StrFormat(
          "not resuming from frame %d, because %s had another %s", header.frame(), pattern,
          CacheFormat::Of(pattern) == nullptr ? "camera, resolution or draft label"
                                              : "--up, --unit, --samples or --voxel-size")};
      return false;
    }
    const int32_t start = outputs.FirstAfterResume(pattern, header.frame());
    const int32_t missing = outputs.FirstMissing(pattern, start);
    if (missing < start && (outputs.NeedsEveryFrame(pattern) || !is_new)) {
      remarks = {absl::StrFormat("not resuming from frame %d, because %s lacks frame %d",
                                 header.frame(), pattern, missing)};
      return false;
    }
    if (!is_new || outputs.first_frame() >= start) continue;
    remarks.push_back(missing < start
                          ? absl::StrFormat("%s is new and starts at frame %d; for the frames "
                                            "before, run again with --frames %d-%d",
                                            pattern, start, missing, start - 1)
                          : absl::StrFormat("%s is new and starts at frame %d; the files before it "
                                            "are left as another run wrote them",
                                            pattern, start));
  }
  return true;
}

}  // namespace

absl::StatusOr<CheckpointFolder> CheckpointFolder::Open(const std::filesystem::path& folder) {
  CheckpointFolder result;
  result.folder_ = folder;
  ASSIGN_OR_RETURN(result.lock_, wire::LockFolder(folder));
  RETURN_IF_ERROR(wire::AtomicFile::Create(folder / "checkpoints").status());
  return result;
}

std::filesystem::path CheckpointFolder::PathOf(int32_t frame) const {
  return folder_ / absl::StrFormat("frame.%04d.ckpt", frame);
}

std::vector<int32_t> CheckpointFolder::List() const {
  std::vector<int32_t> frames;
  std::error_code error;
  for (auto entry = std::filesystem::directory_iterator(folder_, error);
       entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    const std::string number = entry->path().stem().extension().string();
    if (int32_t frame = 0; !number.empty() && absl::SimpleAtoi(number.substr(1), &frame) &&
                           PathOf(frame).filename() == entry->path().filename()) {
      frames.push_back(frame);
    }
  }
  std::ranges::sort(frames, std::greater());
  return frames;
}

absl::StatusOr<std::vector<std::string>> CheckpointFolder::UploadBest(const Client& client,
                                                                      const v1::Scene& scene,
                                                                      const Outputs& outputs,
                                                                      const Notify& notify) {
  const std::vector<int32_t> frames = List();
  for (const int32_t frame : frames) {
    const std::string path = PathOf(frame);
    const absl::StatusOr<bool> usable =
        IsUsable(frame, client.info().release(), scene, outputs, notify);
    if (absl::IsDataLoss(usable.status())) {
      notify(absl::StrFormat("checkpoint %s is damaged and is passed over: %s", path,
                             usable.status().message()));
    } else if (!usable.ok()) {
      return wire::Prefixed("cannot resume from " + path + ": ", usable.status());
    } else if (*usable) {
      notify(absl::StrFormat("resuming from frame %d (%s)", frame, path));
      newest_sound_ = frame;
      return UploadInPieces(client, path);
    }
  }
  if (!frames.empty()) notify("starting from the first frame");
  return std::vector<std::string>();
}

absl::StatusOr<bool> CheckpointFolder::IsUsable(int32_t frame, const std::string& release,
                                                const v1::Scene& scene, const Outputs& outputs,
                                                const Notify& notify) const {
  ASSIGN_OR_RETURN(auto reader, wire::CheckpointReader::Open({PathOf(frame)}));
  const v1::CheckpointHeader& header = reader.header();
  if (header.frame() != frame) return absl::DataLossError("it holds another frame");
  if (const auto change = wire::FindChange(header.scene(), scene, frame)) {
    return absl::InvalidArgumentError("the scene has changed since it was saved: " + *change +
                                      "; undo that, or use another --checkpoint folder");
  }
  if (frame > outputs.last_frame()) return false;
  RETURN_IF_ERROR(reader.ReadShards([](const v1::ParticleChunk&) { return absl::OkStatus(); }));
  std::vector<std::string> remarks;
  if (header.release() != release) {
    remarks.push_back(
        absl::StrFormat("the checkpoint is from release %s and this is %s; frames may differ from "
                        "an unbroken run's",
                        header.release(), release));
  }
  const bool usable = CanComplete(outputs, header, remarks);
  for (const std::string& remark : remarks) notify(remark);
  return usable;
}

absl::Status CheckpointFolder::Save(const Client& client, const std::string& session, int32_t frame,
                                    const Outputs& outputs) {
  if (newest_sound_ == frame) return absl::OkStatus();
  RETURN_IF_ERROR(client.Repeating([&] {
    ASSIGN_OR_RETURN(wire::RecordWriter file, wire::RecordWriter::Create(PathOf(frame)));
    RETURN_IF_ERROR(client.Checkpoint(session, frame, [&](v1::CheckpointPart& part) {
      if (part.has_header()) {
        for (const std::string& pattern : outputs.patterns()) {
          part.mutable_header()->add_outputs(pattern);
          part.mutable_header()->add_output_looks(outputs.LookOf(pattern));
        }
      }
      return file.Append(part);
    }));
    return file.Commit(/*durable=*/true);
  }));
  for (const int32_t older : List()) {
    std::error_code ignored;
    if (older < frame && older != newest_sound_) std::filesystem::remove(PathOf(older), ignored);
  }
  newest_sound_ = frame;
  return absl::OkStatus();
}

}  // namespace spindrift::client
