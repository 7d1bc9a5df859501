// Another program, with pipes to its standard input and output.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "proto/files/file.h"

namespace spindrift::client {

// The path of one of our own programs: beside this one if it is there, or else just its name.
std::string SiblingProgram(const std::string& name);

// It shares this process's group but is deaf to the group's signals to stop, so that when a farm
// signals the whole job, the parent decides how things end. It must end once its input does.
class ChildProcess {
 public:
  enum class Errors { kInherited, kInOutput };

  // The first word is the program, which is looked for on PATH unless it has a slash.
  static absl::StatusOr<std::unique_ptr<ChildProcess>> Start(std::vector<std::string> words,
                                                             Errors errors = Errors::kInherited);
  ~ChildProcess() { Wait(); }

  // From now on, that is asked ten times a second while it is read from or waited for.
  void KillWhen(std::function<bool()> gives_up) { gives_up_ = std::move(gives_up); }
  // By SIGSTOP or the like.
  bool IsSuspended() const;
  void Continue() const;
  // Fails if it has stopped reading. SIGPIPE must be ignored.
  absl::Status Write(std::string_view bytes);
  // The next line of its output, without the line's end. Empty once it has ended.
  absl::StatusOr<std::string> ReadLine();
  // Ends its input, and returns the rest of its output, up to `max_bytes`.
  absl::StatusOr<std::string> ReadRest(size_t max_bytes);
  // Closes both pipes. Returns its exit code, or 128 + the signal that killed it.
  int Wait();

 private:
  ChildProcess() = default;
  // Returns false at the end of its output.
  absl::StatusOr<bool> ReadPiece(size_t max_bytes, std::string& text);

  std::function<bool()> gives_up_ = [] { return false; };
  std::string program_;
  pid_t id_ = -1;
  wire::Descriptor input_, output_;
};

}  // namespace spindrift::client
