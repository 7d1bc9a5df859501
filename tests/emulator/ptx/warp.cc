#include "tests/emulator/ptx/warp.h"

#include <algorithm>
#include <cstring>

#include <absl/strings/str_cat.h>

#include "tests/emulator/fault.h"
#include "tests/emulator/memory.h"

namespace spindrift::emulator {
namespace {

// The divergent paths of a warp. The lanes at the earliest instruction run while the others wait,
// so the lanes reconverge wherever their paths join.
class Paths {
 public:
  struct Path {
    int32_t at;
    Mask lanes;
    // Whether the lanes are waiting for other lanes at a shuffle.
    bool is_blocked = false;
  };

  void Add(const Path& path) {
    if (path.lanes == 0) return;
    for (Path& other : std::span(paths_.data(), count_)) {
      if (other.at != path.at) continue;
      other = {path.at, other.lanes | path.lanes};
      return;
    }
    paths_[count_++] = path;
  }

  bool empty() const { return count_ == 0; }

  Path TakeEarliest() {
    Path* earliest =
        std::ranges::min_element(paths_.data(), paths_.data() + count_, {},
                                 [](const Path& p) { return std::pair(p.is_blocked, p.at); });
    if (earliest->is_blocked) throw Fault(cudaErrorLaunchFailure, "its lanes wait for each other");
    return std::exchange(*earliest, paths_[--count_]);
  }

  // Returns the first instruction after `from` at which other lanes are waiting.
  int32_t NextAfter(int32_t from) const {
    int32_t next = INT32_MAX;
    for (const Path& path : std::span(paths_.data(), count_))
      next = path.at > from ? std::min(next, path.at) : next;
    return next;
  }

  Mask lanes() const {
    Mask all = 0;
    for (const Path& path : std::span(paths_.data(), count_)) all |= path.lanes;
    return all;
  }

 private:
  std::array<Path, kLanes> paths_;
  size_t count_ = 0;
};

class Launch {
 public:
  explicit Launch(const LaunchContext& context) : warp_{context} {
    alignas(64) static std::array<std::byte, kLanes * Warp::kStackBytes> stacks;
    static int64_t launches = 0;
    warp_.stacks = AddressOf(stacks.data());
    number_ = launches++;
  }

  void RunWarp(Function& kernel, uint32_t block, uint32_t first_thread, Mask lanes,
               std::span<const std::string> arguments) {
    block_ = block;
    first_thread_ = first_thread;
    warp_.stack_used = 0;
    Enter(kernel, lanes);
    for (size_t i = 0; i < arguments.size(); ++i) {
      ForEachLane(lanes, [&](int lane) {
        std::memcpy(Locate(kernel, kernel.parameters[i], lane), arguments[i].data(),
                    arguments[i].size());
      });
    }
    Run(kernel, lanes);
  }

 private:
  static std::byte* Locate(const Function& function, const Variable& variable, int lane) {
    return BytesAt(function.rows[kFrameRow][lane] + variable.offset);
  }

  // Gives the function a poisoned frame. Its first call in a launch also poisons its registers.
  void Enter(Function& function, Mask lanes) {
    if (std::exchange(function.last_launch, number_) != number_) {
      for (const int32_t row : function.registers)
        std::memset(function.rows[row].data(), kPoison, sizeof(Row));
    }
    const int64_t start = std::exchange(warp_.stack_used, warp_.stack_used + function.frame_bytes);
    if (warp_.stack_used > Warp::kStackBytes)
      throw Fault(cudaErrorHardwareStackError, "it has run out of stack");
    ForEachLane(lanes, [&](int lane) {
      function.rows[kFrameRow][lane] = warp_.stacks + lane * Warp::kStackBytes + start;
      function.rows[kThreadRow][lane] = first_thread_ + lane;
      function.rows[kBlockRow][lane] = block_;
      std::memset(Locate(function, {}, lane), kPoison, function.frame_bytes);
    });
  }

  void Call(Function& caller, const Function::Call& call, Mask lanes) {
    Function& callee = *call.callee;
    Enter(callee, lanes);
    for (size_t i = 0; i < call.arguments.size(); ++i) {
      ForEachLane(lanes, [&](int lane) {
        std::memcpy(Locate(callee, callee.parameters[i], lane),
                    Locate(caller, call.arguments[i], lane), call.arguments[i].bytes);
      });
    }
    Run(callee, lanes);
    ForEachLane(lanes, [&](int lane) {
      std::memcpy(Locate(caller, call.result, lane), Locate(callee, callee.result, lane),
                  call.result.bytes);
    });
    warp_.stack_used -= callee.frame_bytes;
    warp_.rows = caller.rows.data();
  }

  void Run(Function& function, Mask lanes) {
    warp_.rows = function.rows.data();
    Paths paths;
    paths.Add({0, lanes});
    while (!paths.empty()) {
      Paths::Path path = paths.TakeEarliest();
      try {
        Follow(function, path, paths);
      } catch (const Fault& fault) {
        throw Fault(fault.error,
                    absl::StrCat(fault.what(), "\n  at ", std::string(function.text[path.at])));
      }
    }
  }

  // Runs a path until its lanes diverge, return or reconverge with others.
  void Follow(Function& function, Paths::Path& path, Paths& others) {
    for (const int32_t stop = others.NextAfter(path.at); path.at < stop;) {
      const Instruction& instruction = function.code[path.at];
      Mask active = path.lanes;
      if (instruction.guard != 0) {
        const auto holds = static_cast<Mask>(warp_.rows[instruction.guard][0]);
        active &= instruction.is_guard_negated ? ~holds : holds;
      }
      if (active == 0) {
        ++path.at;
        continue;
      }
      switch (instruction.flow) {
        case Instruction::Flow::kBranch:
          others.Add({static_cast<int32_t>(instruction.offset), active});
          [[fallthrough]];
        case Instruction::Flow::kReturn:
          return others.Add({path.at + 1, path.lanes & ~active});
        case Instruction::Flow::kCall:
          Call(function, function.calls[instruction.offset], active);
          break;
        case Instruction::Flow::kShuffle:
          if ((warp_.rows[instruction.rows[5]][std::countr_zero(active)] & others.lanes()) != 0)
            return others.Add({path.at, path.lanes, /*is_blocked=*/true});
          [[fallthrough]];
        case Instruction::Flow::kPlain:
          instruction.handler(instruction, warp_, active);
      }
      ++path.at;
    }
    others.Add(path);
  }

  Warp warp_;
  int64_t number_;
  uint32_t block_ = 0, first_thread_ = 0;
};

}  // namespace

void RunKernel(Function& kernel, uint32_t blocks, uint32_t threads,
               std::span<const std::string> arguments, const LaunchContext& context) {
  Launch launch(context);
  // Blocks run in reverse, since code that wrongly depends on an order most likely expects
  // ascending.
  for (uint32_t block = blocks; block-- > 0;) {
    for (uint32_t first = 0; first < threads; first += kLanes) {
      const Mask lanes = kAllLanes >> (kLanes - std::min<uint32_t>(threads - first, kLanes));
      launch.RunWarp(kernel, block, first, lanes, arguments);
    }
  }
}

}  // namespace spindrift::emulator
