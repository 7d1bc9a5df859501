// Saves the capture of a failed session, and runs it again. See capture.proto.
#pragma once

#include <filesystem>

#include "client/rpc/client.h"

namespace spindrift::client {

absl::Status SaveCapture(const Client& client, const std::string& session,
                         const std::filesystem::path& path);

struct Replay {
  // INVALID_ARGUMENT for a file that is not a whole capture. `options` may choose the devices.
  static absl::StatusOr<Replay> Run(const Client& client, const std::filesystem::path& path,
                                    v1::SessionOptions options);

  v1::CaptureHeader header;
  // The frame that it started from.
  int32_t first_frame;
  // Both are empty where the frame did not fail this time. The second names a kernel.
  std::string error, finding;
};

}  // namespace spindrift::client
