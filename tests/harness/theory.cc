#include "tests/harness/theory.h"

#include <filesystem>
#include <fstream>

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <gtest/gtest.h>

namespace spindrift::test {
namespace {

bool IsFirstRecordOf(const testing::TestInfo* test) {
  static const testing::TestInfo* last = nullptr;
  return std::exchange(last, test) != test;
}

// A line has the test's parameter, and then the fields.
template <class... Fields>
void Record(const Fields&... fields) {
  const testing::TestInfo* test = testing::UnitTest::GetInstance()->current_test_info();
  const std::string name = absl::StrCat(test->test_suite_name(), ".", test->name());
  const auto folder =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "validation";
  std::filesystem::create_directories(folder);
  std::ofstream file(folder / (absl::StrReplaceAll(name, {{"/", "."}}) + ".tsv"),
                     IsFirstRecordOf(test) ? std::ios::trunc : std::ios::app);
  const std::string parameter = test->value_param() != nullptr ? test->value_param() : "";
  file << absl::StrJoin(std::tuple(absl::StrReplaceAll(parameter, {{"\"", ""}}), fields...), "\t")
       << "\n";
}

}  // namespace

void ExpectAgreement(const std::string& what, double simulated, double expected, double tolerance) {
  Record(what, simulated, expected, tolerance);
  EXPECT_NEAR(simulated / expected, 1, tolerance) << what;
}

void Curve::Expect(double x, double simulated, double expected, double below, double above) const {
  Record(title, across, up, x, simulated, expected, below, above);
  EXPECT_GE(simulated, expected - below) << title << ", at " << x;
  EXPECT_LE(simulated, expected + above) << title << ", at " << x;
}

std::vector<Extreme> FindExtremes(std::span<const double> samples, size_t first) {
  std::vector<Extreme> extremes;
  for (size_t i = first; i + 1 < samples.size(); ++i) {
    const double before = samples[i] - samples[i - 1];
    const double after = samples[i + 1] - samples[i];
    if (before * after >= 0) continue;
    const double offset = (before + after) / (2 * (before - after));
    extremes.push_back(
        {static_cast<double>(i) + offset, samples[i] + offset * (before + after) / 4});
  }
  return extremes;
}

}  // namespace spindrift::test
