// The PTX of one source file.
#pragma once

#include <map>
#include <memory>

#include "tests/emulator/ptx/program.h"

namespace spindrift::emulator {

class Module {
 public:
  explicit Module(std::string_view ptx);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  // Decodes it, and all that it calls, the first time. Throws a Fault for anything unknown in them.
  Function& Find(std::string_view name);

 private:
  struct Source {
    // The declarations of its result and its parameters, and its statements.
    std::string_view result, parameters, body;
    std::unique_ptr<Function> decoded;
  };

  // Without its comments.
  std::string text_;
  std::map<std::string_view, Source> sources_;
};

}  // namespace spindrift::emulator
