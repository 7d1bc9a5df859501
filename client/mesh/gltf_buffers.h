// Lists the files in which a .gltf file keeps its binary data.
#pragma once

#include <string>
#include <vector>

namespace spindrift::client {

// Returns the paths of the external buffers, relative to the .gltf file's folder. Percent escapes
// are left in, because Assimp opens a URI as it is written. Text that is not JSON gives none.
std::vector<std::string> GltfBufferPaths(const std::string& json);

}  // namespace spindrift::client
