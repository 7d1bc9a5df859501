#include "server/http/viewer_files.h"

namespace spindrift::server {

std::span<const ViewerFile> ViewerFiles() { return {}; }

}  // namespace spindrift::server
