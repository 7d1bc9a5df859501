#include "server/session/capture.h"

#include "proto/rpc/protocol.h"
#include "proto/scene/scene_walk.h"

namespace spindrift::server {
namespace {

using Put = absl::FunctionRef<absl::Status(const v1::CapturePart&)>;

absl::Status SendAsset(const std::string& name, const AssetStore& assets, Put put) {
  ASSIGN_OR_RETURN(const std::filesystem::path path, assets.Find(name));
  ASSIGN_OR_RETURN(const wire::Descriptor file, wire::OpenToRead(path));
  v1::CapturePart part;
  part.mutable_asset()->set_sha256(name);
  std::string& data = *part.mutable_asset()->mutable_data();
  do {
    data.clear();
    RETURN_IF_ERROR(wire::ReadSome(file, path, wire::kChunkBytes, data));
    RETURN_IF_ERROR(put(part));
  } while (data.size() == wire::kChunkBytes);
  return absl::OkStatus();
}

// Sends nothing if the session has no saved state; it is then replayed from its start.
absl::Status SendLastState(Session& session, const v1::Scene& scene, int32_t frame, Put put) {
  v1::CapturePart part;
  const auto wrap = [&](const v1::CheckpointPart& piece) {
    *part.mutable_checkpoint() = piece;
    return put(part);
  };
  if (frame < session.log()->first_frame()) return absl::OkStatus();
  absl::Status sent = session.SendCheckpoint(frame, wrap);
  if (!absl::IsNotFound(sent)) return sent;
  const std::vector<SavedState> earlier = FindSavedStates(*session.log(), scene, frame);
  return earlier.empty() ? absl::OkStatus() : SendCheckpoint(earlier[0], wrap);
}

}  // namespace

absl::Status SendCapture(Session& session, const AssetStore& assets, Put put) {
  const v1::SessionRecord record = session.Record();
  if (record.error().empty() || IsPlaceholder(record))
    return absl::FailedPreconditionError("only a session that has failed in a frame has a capture");
  const std::optional<v1::FrameHeader> newest = session.log()->Newest();
  const int32_t frame = newest ? newest->frame() + 1 : record.first_frame();
  v1::CapturePart part;
  v1::CaptureHeader& header = *part.mutable_header();
  header.set_version(wire::kCaptureVersion);
  header.set_release(wire::kRelease);
  *header.mutable_scene() = record.scene();
  header.set_frame(frame);
  header.set_error(record.error());
  *header.mutable_devices() = record.options().devices();
  header.set_partitions(record.options().partitions());
  RETURN_IF_ERROR(put(part));
  for (const std::string& name : wire::AssetsOf(record.scene()))
    RETURN_IF_ERROR(SendAsset(name, assets, put));
  RETURN_IF_ERROR(SendLastState(session, record.scene(), frame - 1, put));
  part.set_end(true);
  return put(part);
}

absl::Status WriteCapture(Session& session, const AssetStore& assets) {
  const std::filesystem::path path = session.log()->CapturePath();
  ASSIGN_OR_RETURN(wire::RecordWriter file, wire::RecordWriter::Create(path));
  RETURN_IF_ERROR(
      SendCapture(session, assets, [&](const v1::CapturePart& part) { return file.Append(part); }));
  RETURN_IF_ERROR(file.Commit(/*durable=*/true));
  session.log()->folder().Count(path);
  return absl::OkStatus();
}

}  // namespace spindrift::server
