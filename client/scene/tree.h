// A YAML or JSON document as a tree that remembers where each part was written.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace spindrift::client {

struct Place {
  // A file's name, or a flag as it was typed.
  std::shared_ptr<const std::string> source;
  // From one; zero in a flag.
  int line = 0;
  int column = 0;

  // An INVALID_ARGUMENT that reads "tank.yaml:12:5: <problem>".
  absl::Status Error(const std::string& problem) const;
};

struct Node;
// An alias shares its anchor's node.
using NodePointer = std::shared_ptr<const Node>;

struct Node {
  enum class Kind { kNull, kScalar, kList, kMap };
  struct Entry {
    std::string key;
    Place place;
    NodePointer value;
  };

  Kind kind = Kind::kNull;
  Place place;
  std::string text;
  std::vector<NodePointer> items;
  // Keys differ, and merge keys (<<) are already resolved.
  std::vector<Entry> entries;

  // Null where there is no such key.
  const Entry* Find(const std::string& key) const;
};

// Refuses duplicate keys, and documents that are too large or too deep once aliases are expanded.
// Without `with_lines`, every place is `source` alone.
absl::StatusOr<NodePointer> ParseTree(std::string bytes, const std::string& source,
                                      bool with_lines = true);

}  // namespace spindrift::client
