// Another program, with pipes to its standard input and output.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "proto/files/file.h"

namespace spindrift::client {

// Returns the path of one of our programs if it is beside this one, and otherwise just its name.
std::string SiblingProgram(const std::string& name);

// The child shares this process's group, but has the stop signals blocked. When a farm signals the
// whole job, the parent therefore decides how things end. The child must exit when its input
// closes.
class ChildProcess {
 public:
  enum class Errors { kInherited, kInOutput };

  // The first word is the program, which is looked for on PATH unless it has a slash.
  static absl::StatusOr<std::unique_ptr<ChildProcess>> Start(std::vector<std::string> argv,
                                                             Errors errors = Errors::kInherited);
  ~ChildProcess() { Wait(); }

  // The child is killed once `should_stop` returns true. It is polled ten times a second while the
  // child is being read from or waited for.
  void KillWhen(std::function<bool()> should_stop) { should_stop_ = std::move(should_stop); }
  // Returns whether a signal such as SIGSTOP has stopped the child.
  bool IsSuspended() const;
  void Continue() const;
  // Fails if the child has closed its input. The caller must ignore SIGPIPE.
  absl::Status Write(std::string_view bytes);
  // Returns the next line of the child's output without its line end, or "" at the end of the
  // output.
  absl::StatusOr<std::string> ReadLine();
  // Closes the child's input, and returns the rest of its output, up to `max_bytes`.
  absl::StatusOr<std::string> ReadRest(size_t max_bytes);
  // Closes both pipes. Returns the child's exit code, or 128 plus the signal that killed it.
  int Wait();

 private:
  ChildProcess() = default;
  // Returns false at the end of the child's output.
  absl::StatusOr<bool> ReadPiece(size_t max_bytes, std::string& text);

  std::function<bool()> should_stop_ = [] { return false; };
  std::string program_;
  pid_t id_ = -1;
  wire::Descriptor input_, output_;
};

}  // namespace spindrift::client
