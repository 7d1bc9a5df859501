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

// The comment is in the MP4 header, which is at the start and grows with the number of frames.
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
      // Every player can open even dimensions with 4:2:0 chroma in Rec. 709.
      "-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709", "-colorspace", "bt709",
      "-pix_fmt", "yuv420p", "-codec:v", "libx264", "-crf", "18",
      // A partial movie is encoded faster, because someone may be waiting for the command to exit.
      "-preset", kind == Movie::kPartial ? "ultrafast" : "veryfast",
      "-metadata", absl::StrCat("comment=", kind == Movie::kPartial ? kPartialComment : ""),
      // Keyframes are close together, so that stepping backwards is fast.
      "-g", "12", "-movflags", "+faststart", "file:" + movie.string()},
      ChildProcess::Errors::kInOutput));
  // clang-format on
  absl::Status fed;
  for (size_t i = 0; i < pictures.size() && fed.ok(); ++i) {
    ASSIGN_OR_RETURN(const std::string png, wire::ReadFile(pictures[i], wire::kMaxAssetBytes));
    fed = ffmpeg->Write(png);
  }
  ASSIGN_OR_RETURN(const std::string errors, ffmpeg->ReadRest(kMaxOutputBytes));
  if (const int code = ffmpeg->Wait(); code != 0 || !fed.ok()) {
    return absl::InternalError(absl::StrCat("cannot write ", path, ": ffmpeg ended with code ",
                                            code, ": ", errors.substr(0, errors.find('\n'))));
  }
  return Publish(movie, path);
}

}  // namespace spindrift::client
