// Temporary folders and comparisons of files, for tests.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include <gtest/gtest.h>

#include "tests/harness/must.h"

namespace spindrift::test {

namespace fs = std::filesystem;

inline const fs::path kSourceRoot = SPINDRIFT_SOURCE_DIR;
inline const fs::path kExamples = kSourceRoot / "examples";

// A folder that lasts as long as this object.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  // A process that is ending may be removing its own files, which makes remove_all give up.
  ~Scratch() {
    std::error_code error;
    do {
      fs::remove_all(path_, error);
    } while (error == std::errc::no_such_file_or_directory && fs::exists(path_));
  }

  const fs::path& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ / name; }
  // Returns the file's path.
  std::string Write(const std::string& name, const std::string& bytes) const;

 private:
  fs::path path_;
};

std::string Contents(const fs::path& file);
// File contents by name.
using Files = std::map<std::string, std::string>;
// Every file in a folder, hidden ones too. None if the folder is absent.
Files FilesIn(const fs::path& folder);
// A failure names each file that is missing, extra or different.
testing::AssertionResult AreSame(const Files& found, const Files& expected);

}  // namespace spindrift::test

#define EXPECT_OK(status) EXPECT_EQ((status).ToString(), "OK")
