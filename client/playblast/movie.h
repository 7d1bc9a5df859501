// Joins pictures into an H.264 movie with ffmpeg.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <absl/status/status.h>

namespace spindrift::client {

// Fails early if ffmpeg could not make a movie later.
absl::Status CheckFfmpeg();

enum class Movie { kWhole, kPartial };

// `pictures` are PNG files of one size. The movie is written atomically.
absl::Status WriteMovie(const std::vector<std::string>& pictures, double fps,
                        const std::string& path, Movie kind);

// Whether a file is one that WriteMovie made as kPartial.
bool IsPartialMovie(const std::filesystem::path& path);

}  // namespace spindrift::client
