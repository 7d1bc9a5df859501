#pragma once

#include <gmock/gmock.h>

#include "tests/harness/process.h"

namespace spindrift::test {

// A folder with tank.yaml in it: 12 frames of 512 particles.
class InFolderWithScene : public testing::Test {
 protected:
  InFolderWithScene() {
    folder.Write("tank.yaml", R"(frames: 12
spacing: 0.025
objects:
  - name: water
    shape: {box: {min: [0, 0, 0], max: [0.2, 0.2, 0.2]}}
    fluid: {}
colliders:
  - {name: tank, shape: {box: {min: [0, 0, 0], max: [0.6, 1, 0.2]}}, container: true}
)");
  }

  // Runs a command that must end with `code`, say `text` and leave no server's files behind.
  std::string Expect(const std::string& command, int code, const std::string& text = "") const {
    const Outcome outcome = Shell(folder, command);
    EXPECT_EQ(outcome.code, code) << command << "\n" << outcome.output;
    EXPECT_THAT(outcome.output, testing::HasSubstr(text)) << command;
    EXPECT_TRUE(fs::is_empty(folder / "tmp")) << command;
    return outcome.output;
  }

  // The command must be refused, and change nothing in the folder.
  void ExpectRefusal(const std::string& command, const std::string& text) const {
    const std::string listing = "find . -mindepth 1 ! -name tmp -printf '%p %y %s %T@\\n' | sort";
    const std::string before = Shell(folder, listing).output;
    Expect(command, 2, text);
    EXPECT_EQ(Shell(folder, listing).output, before) << command;
  }

  // Strips the origin from PLY, USD and .pdc files, as in format version 1, and keeps their times.
  void Unmark(const std::string& glob) const {
    Expect("for f in " + glob +
               "; do touch -r $f stamp; "
               "LC_ALL=C sed -i -E '/^(comment|#) spindrift-origin/d; s/spindrift-origin.*//' $f; "
               "touch -r stamp $f; done; rm stamp",
           0);
  }

  std::vector<std::string> NamesIn(const std::string& subfolder) const {
    std::vector<std::string> names;
    for (const auto& [name, bytes] : FilesIn(folder / subfolder)) names.push_back(name);
    return names;
  }

  Scratch folder;
};

}  // namespace spindrift::test
