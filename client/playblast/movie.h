// Joins pictures into an H.264 movie with ffmpeg.
#pragma once

#include <string>
#include <vector>

#include <absl/status/status.h>

namespace spindrift::client {

// Fails now if no movie could be made later.
absl::Status CheckFfmpeg();

// `pictures` are PNG files of one size. The movie appears whole or not at all.
absl::Status WriteMovie(const std::vector<std::string>& pictures, double fps,
                        const std::string& path);

}  // namespace spindrift::client
