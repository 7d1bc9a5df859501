// Saves the capture of a failed session, and runs it again. See capture.proto.
#pragma once

#include <filesystem>

#include "client/rpc/client.h"

namespace spindrift::client {

absl::Status SaveCapture(const Client& client, const std::string& session,
                         const std::filesystem::path& path);

struct Replay {
  // Returns INVALID_ARGUMENT if the file is not a complete capture. `options` may choose the
  // devices.
  static absl::StatusOr<Replay> Run(const Client& client, const std::filesystem::path& path,
                                    v1::SessionOptions options);

  v1::CaptureHeader header;
  // The frame that the replay started from.
  int32_t first_frame;
  // Both are empty if the frame did not fail this time. `finding` names a kernel.
  std::string error, finding;
};

}  // namespace spindrift::client
