#include "client/playblast/movie.h"

#include <absl/strings/str_cat.h>

#include "client/output/file_content.h"
#include "client/output/publish.h"
#include "client/process/child_process.h"
#include "proto/files/work_folder.h"
#include "proto/rpc/protocol.h"

namespace spindrift::client {
namespace {

constexpr size_t kMaxOutputBytes = 1 << 20;
constexpr const char* kPartialComment = "The frames so far of a Spindrift run";

}  // namespace

absl::Status CheckFfmpeg() {
  const auto ffmpeg =
      ChildProcess::Start({"ffmpeg", "-hide_banner", "-encoders"}, ChildProcess::Errors::kInOutput);
  if (ffmpeg.ok() &&
      (*ffmpeg)->ReadRest(kMaxOutputBytes).value_or("").find(" libx264 ") != std::string::npos) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(
      absl::StrCat("a movie needs ffmpeg on PATH, with its libx264 encoder, and ",
                   ffmpeg.ok() ? "this ffmpeg has none" : "there is no ffmpeg",
                   "; install it, or write pictures, as in --out shot.####.png"));
}

// The comment is in the header, which comes first and grows with the frames.
bool IsPartialMovie(const std::filesystem::path& path) {
  return HeadOf(path, 32 << 20).find(kPartialComment) != std::string::npos;
}

absl::Status WriteMovie(const std::vector<std::string>& pictures, double fps,
                        const std::string& path, Movie kind) {
  ASSIGN_OR_RETURN(const auto folder, wire::WorkFolder::Create());
  const std::filesystem::path movie = folder->path() / "movie.mp4";
  // clang-format off
  ASSIGN_OR_RETURN(const auto ffmpeg, ChildProcess::Start({
      "ffmpeg", "-loglevel", "error", "-xerror",
      "-f", "image2pipe", "-codec:v", "png", "-framerate", absl::StrCat(fps), "-i", "pipe:0",
      // What every player opens: even sides, and 4:2:0 in Rec. 709.
      "-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709", "-colorspace", "bt709",
      "-pix_fmt", "yuv420p", "-codec:v", "libx264", "-crf", "18",
      // Someone may be waiting for a partial one to exit.
      "-preset", kind == Movie::kPartial ? "ultrafast" : "veryfast",
      "-metadata", absl::StrCat("comment=", kind == Movie::kPartial ? kPartialComment : ""),
      // Key frames close together, for stepping backwards.
      "-g", "12", "-movflags", "+faststart", "file:" + movie.string()},
      ChildProcess::Errors::kInOutput));
  // clang-format on
  absl::Status fed;
  for (size_t i = 0; i < pictures.size() && fed.ok(); ++i) {
    ASSIGN_OR_RETURN(const std::string png, wire::ReadFile(pictures[i], wire::kMaxAssetBytes));
    fed = ffmpeg->Write(png);
  }
  ASSIGN_OR_RETURN(const std::string complaint, ffmpeg->ReadRest(kMaxOutputBytes));
  if (const int code = ffmpeg->Wait(); code != 0 || !fed.ok()) {
    return absl::InternalError(absl::StrCat("cannot write ", path, ": ffmpeg ended with code ",
                                            code, ": ", complaint.substr(0, complaint.find('\n'))));
  }
  return Publish(movie, path);
}

}  // namespace spindrift::client
