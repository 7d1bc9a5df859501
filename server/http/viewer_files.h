// The viewer and the examples, built into the program. viewer/build.ts writes the definition.
#pragma once

#include <span>
#include <string_view>

namespace spindrift::server {

struct ViewerFile {
  std::string_view path;
  std::string_view type;
  std::string_view bytes;
  std::string_view gzipped;
};

// Empty in a build without Node.js.
std::span<const ViewerFile> ViewerFiles();

}  // namespace spindrift::server
