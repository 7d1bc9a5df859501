#pragma once

#include "proto/files/file.h"
#include "proto/rpc/protocol.h"

namespace spindrift::client {

// Copies a file that another program has made to where the user wants it, atomically.
inline absl::Status Publish(const std::filesystem::path& from, const std::string& to) {
  ASSIGN_OR_RETURN(const wire::Descriptor source, wire::OpenToRead(from));
  ASSIGN_OR_RETURN(wire::AtomicFile file, wire::AtomicFile::Create(to));
  for (std::string piece;; piece.clear()) {
    RETURN_IF_ERROR(wire::ReadSome(source, from, wire::kChunkBytes, piece));
    if (piece.empty()) return file.Commit(/*durable=*/true);
    RETURN_IF_ERROR(file.Write(piece));
  }
}

// Removes a file that this command has written. A link to it, a pipe or a device is left in place.
inline void RemoveOutput(const std::filesystem::path& path) {
  if (std::error_code error; std::filesystem::is_regular_file(path, error))
    std::filesystem::remove(wire::FollowLinks(path), error);
}

}  // namespace spindrift::client
