// Checks against an experiment or a formula. Each is also written to build/validation/, from which
// `./dev docs` draws docs/validation.md's figures.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace spindrift::test {

// Expects `simulated` within the fraction `tolerance` of `expected`. In a parameterised test, the
// parameter's name is added to `what`.
void ExpectAgreement(const std::string& what, double simulated, double expected, double tolerance);

struct Curve {
  std::string title, across, up;

  // Expects `simulated` to lie between `expected` - `below` and `expected` + `above`.
  void Expect(double x, double simulated, double expected, double below, double above) const;
  void Expect(double x, double simulated, double expected, double margin) const {
    Expect(x, simulated, expected, margin, margin);
  }
};

struct Extreme {
  // `at` is an index among the samples, with a fraction.
  double at, value;
};

// Returns the peaks and troughs from sample `first` on, each from the parabola through three
// samples.
std::vector<Extreme> FindExtremes(std::span<const double> samples, size_t first);

}  // namespace spindrift::test
