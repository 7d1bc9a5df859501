#include "client/job/capture_file.h"

#include <absl/strings/str_cat.h>

#include "proto/files/record_file.h"
#include "proto/rpc/protocol.h"
#include "proto/scene/solver_choice.h"

namespace spindrift::client {
namespace {

// Uploads a capture's assets and its checkpoint as their parts are read.
class Unpacker {
 public:
  explicit Unpacker(const Client& client) : client_(client) {}

  absl::Status Add(const v1::CapturePart& part) {
    constexpr size_t kPieceBytes = 16 << 20;
    if (!name_.empty() && part.asset().sha256() != name_) {
      RETURN_IF_ERROR(client_.Upload(std::exchange(asset_, "")).status());
    }
    name_ = part.asset().sha256();
    asset_ += part.asset().data();
    if (part.checkpoint().has_header()) checkpoint_ = wire::kRecordMagic;
    if (part.has_checkpoint()) checkpoint_ += wire::RecordOf(part.checkpoint());
    if (checkpoint_.size() < (part.end() ? 1 : kPieceBytes)) return absl::OkStatus();
    ASSIGN_OR_RETURN(checkpoint_assets_.emplace_back(),
                     client_.Upload(std::exchange(checkpoint_, "")));
    return absl::OkStatus();
  }

  const std::vector<std::string>& checkpoint_assets() const { return checkpoint_assets_; }

 private:
  const Client& client_;
  std::string name_, asset_, checkpoint_;
  std::vector<std::string> checkpoint_assets_;
};

absl::StatusOr<v1::CaptureHeader> Unpack(const std::filesystem::path& path, Unpacker& unpacker) {
  const auto unusable = [&](absl::string_view why) {
    return absl::InvalidArgumentError(
        absl::StrCat(path.string(), " is not a whole capture: ", why));
  };
  absl::StatusOr<wire::RecordReader> file = wire::RecordReader::Open({path});
  if (absl::IsDataLoss(file.status())) return unusable(file.status().message());
  if (!file.ok()) return absl::InvalidArgumentError(file.status().message());
  std::optional<v1::CaptureHeader> header;
  for (v1::CapturePart part; !part.end();) {
    const absl::StatusOr<bool> more = file->Next(part);
    if (!more.value_or(false))
      return unusable(more.ok() ? "it is cut short" : more.status().message());
    if (header) {
      RETURN_IF_ERROR(unpacker.Add(part));
      continue;
    }
    header = part.header();
    if (header->error().empty()) return unusable("it has no failure");
    if (header->version() > wire::kCaptureVersion) {
      return absl::InvalidArgumentError(
          absl::StrCat(path.string(), " has version ", header->version(), ", from release ",
                       header->release(), "; this one is too old for it"));
    }
    wire::MigrateSolver(header->version(), *header->mutable_scene());
  }
  return header.value();
}

}  // namespace

absl::Status SaveCapture(const Client& client, const std::string& session,
                         const std::filesystem::path& path) {
  return client.WithRetries([&] {
    ASSIGN_OR_RETURN(wire::RecordWriter file, wire::RecordWriter::Create(path));
    RETURN_IF_ERROR(
        client.Capture(session, [&](const v1::CapturePart& part) { return file.Append(part); }));
    return file.Commit(/*durable=*/true);
  });
}

absl::StatusOr<Replay> Replay::Run(const Client& client, const std::filesystem::path& path,
                                   v1::SessionOptions options) {
  Unpacker unpacker(client);
  Replay replay;
  ASSIGN_OR_RETURN(replay.header, Unpack(path, unpacker));
  v1::CreateSessionRequest request;
  *request.mutable_scene() = replay.header.scene();
  request.mutable_checkpoint_assets()->Assign(unpacker.checkpoint_assets().begin(),
                                              unpacker.checkpoint_assets().end());
  options.set_inspect(true);
  options.set_tenure(v1::SessionOptions::HELD);
  if (options.partitions() == 0) options.set_partitions(replay.header.partitions());
  *request.mutable_options() = options;
  ASSIGN_OR_RETURN(const v1::Session session, client.Create(std::move(request)));
  const SessionOwner owner(client, session.id());
  replay.first_frame = session.first_frame();
  const int32_t last =
      std::clamp(replay.header.frame(), session.first_frame(), session.last_frame());
  // If the session has already failed, its frame stream reports the cause.
  if (last > session.first_frame())
    client.Step(session.id(), last - session.first_frame()).IgnoreError();
  v1::StreamFramesRequest wanted;
  wanted.set_session(session.id());
  wanted.set_first_frame(last);
  wanted.set_last_frame(last);
  wanted.set_headers_only(true);
  absl::Status outcome = client.Frames(wanted)->Next().status();
  if (!outcome.ok() && !absl::IsAborted(outcome)) return outcome;
  const std::string message(outcome.message());
  const size_t cut = message.rfind('\n');
  replay.error = message.substr(0, cut);
  if (cut != std::string::npos) replay.finding = message.substr(cut + 1);
  return replay;
}

}  // namespace spindrift::client
