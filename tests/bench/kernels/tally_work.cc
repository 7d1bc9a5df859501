#include "tests/bench/kernels/tally_work.h"

#include <dlfcn.h>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_replace.h>

namespace {

constexpr uintptr_t kLineBytes = 64;

// The cache lines that were accessed, each as twice its number, plus one for a write.
absl::flat_hash_set<uintptr_t>& Lines() {
  static absl::flat_hash_set<uintptr_t> lines;
  return lines;
}

}  // namespace

namespace counted {

// As in gpu/device/view.h.
enum class Access { kRead, kWrite, kAtomic };

void* StrictAccess(const void* address, size_t bytes, Access access) {
  const auto first = reinterpret_cast<uintptr_t>(address);
  for (uintptr_t line = first / kLineBytes; line <= (first + bytes - 1) / kLineBytes; ++line)
    Lines().insert(2 * line + (access == Access::kRead ? 0 : 1));
  return const_cast<void*>(address);
}

}  // namespace counted

namespace spindrift::bench {

Work TallyWork(const KernelCode& code, const void* kernel, const Domain& domain, int lanes) {
  // The two copies have the same symbol, but for the namespace.
  Dl_info strict = {};
  dladdr(reinterpret_cast<void*>(code.run[static_cast<int>(Target::kStrict)]), &strict);
  const std::string name = absl::StrReplaceAll(strict.dli_sname != nullptr ? strict.dli_sname : "",
                                               {{"9spindrift", "7counted"}});
  const auto run = reinterpret_cast<void (*)(const KernelWork&)>(dlsym(RTLD_DEFAULT, name.c_str()));
  if (run == nullptr) throw std::runtime_error("there is no counting copy of " + name);
  operations = {};
  Lines().clear();
  Tally tally;
  run({kernel, domain, 0, domain.end - domain.begin, &tally});
  const int each = domain.group_starts.data != nullptr ? lanes : 1;
  return {{operations.singles * each, operations.doubles * each},
          static_cast<int64_t>(Lines().size() * kLineBytes)};
}

}  // namespace spindrift::bench
