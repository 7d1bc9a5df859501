#include "client/scene/overrides.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>

#include "client/text/decoding.h"
#include "proto/rpc/protocol.h"
#include "status_macros.h"

namespace spindrift::client {
namespace {

std::string After(const std::string& path, size_t length) {
  return path.substr(std::min(length + 1, path.size()));
}

struct Step {
  size_t index;
  // The length of the part of the path that names the item.
  size_t length;
};

absl::StatusOr<Step> FindItem(const Node& list, const std::string& path,
                              const SourceLocation& location) {
  // Names may contain dots, so the longest name that matches is chosen.
  Step best{0, 0};
  std::vector<std::string> names;
  for (size_t i = 0; i < list.items.size(); ++i) {
    const Node::Entry* entry = list.items[i]->Find("name");
    if (entry == nullptr) continue;
    const std::string& name = entry->value->text;
    names.push_back(Quoted(name));
    if ((path + ".").starts_with(name + ".") && name.size() > best.length) best = {i, name.size()};
  }
  if (best.length > 0) return best;
  const std::string word = path.substr(0, path.find('.'));
  if (size_t index = 0; absl::SimpleAtoi(word, &index) && index < list.items.size()) {
    return Step{index, word.size()};
  }
  return location.Error("the list has no " + Quoted(word) + "; it has " +
                        (names.empty() ? std::to_string(list.items.size()) + " entries, from 0"
                                       : absl::StrJoin(names, ", ")));
}

// Copies the nodes along the path, so that other uses of an aliased node are not changed.
absl::StatusOr<NodePointer> Replace(const Node& node, const std::string& path,
                                    const NodePointer& value) {
  if (path.empty()) return value;
  const SourceLocation& location = value->location;
  auto copy = std::make_shared<Node>(node);
  if (node.kind == Node::Kind::kList) {
    ASSIGN_OR_RETURN(const Step step, FindItem(node, path, location));
    ASSIGN_OR_RETURN(copy->items[step.index],
                     Replace(*node.items[step.index], After(path, step.length), value));
    return copy;
  }
  const std::string key = path.substr(0, path.find('.'));
  if (node.kind == Node::Kind::kScalar)
    return location.Error("a single value has no " + Quoted(key));
  copy->kind = Node::Kind::kMap;
  auto entry = std::ranges::find(copy->entries, key, &Node::Entry::key);
  if (entry == copy->entries.end()) {
    entry = copy->entries.insert(
        entry, {key, location, std::make_shared<Node>(Node{.location = location})});
  }
  if (key == path) entry->location = location;
  ASSIGN_OR_RETURN(entry->value, Replace(*entry->value, After(path, key.size()), value));
  return copy;
}

}  // namespace

absl::StatusOr<NodePointer> ApplyOverride(const NodePointer& root, const std::string& assignment) {
  const std::string source = "--set " + assignment;
  const size_t equals = assignment.find('=');
  if (equals == std::string::npos || equals == 0 ||
      std::count(assignment.begin(), assignment.begin() + static_cast<int>(equals), '.') >
          wire::kMaxSceneDepth) {
    return absl::InvalidArgumentError(source + ": expected PATH=VALUE, as in spacing=0.02");
  }
  ASSIGN_OR_RETURN(const NodePointer value,
                   ParseTree(assignment.substr(equals + 1), source, /*with_lines=*/false));
  return Replace(*root, assignment.substr(0, equals), value);
}

}  // namespace spindrift::client
