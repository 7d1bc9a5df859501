#include "tests/harness/scratch.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

namespace spindrift::test {

Scratch::Scratch() {
  std::string name = fs::temp_directory_path() / "spindrift-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = name;
}

std::string Scratch::Write(const std::string& name, const std::string& bytes) const {
  fs::create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name, std::ios::binary) << bytes;
  return path_ / name;
}

std::string Contents(const fs::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return bytes.str();
}

Files FilesIn(const fs::path& folder) {
  Files files;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder, absent)) {
    files[entry.path().filename()] = entry.is_regular_file() ? Contents(entry.path()) : "";
  }
  return files;
}

testing::AssertionResult AreSame(const Files& found, const Files& expected) {
  if (found == expected) return testing::AssertionSuccess();
  testing::AssertionResult failure = testing::AssertionFailure();
  for (const auto& [name, bytes] : found) {
    const auto other = expected.find(name);
    if (other == expected.end()) {
      failure << name << " is extra; ";
    } else if (bytes != other->second) {
      failure << name << " differs from byte "
              << std::ranges::mismatch(bytes, other->second).in1 - bytes.begin() << "; ";
    }
  }
  for (const auto& [name, bytes] : expected) {
    if (!found.contains(name)) failure << name << " is missing; ";
  }
  return failure;
}

}  // namespace spindrift::test
