// Pins a result that is known to disagree with theory.
#pragma once

#include <string>

#include "tests/harness/theory.h"

namespace spindrift::test {

// Expects the relative error simulated / expected - 1 to lie between `min_error` and `max_error`,
// which must have the same sign. The test thus fails if the miss grows, and also if it is mended,
// so that docs/validation.md cannot go out of date.
inline void ExpectKnownMiss(const std::string& what, double simulated, double expected,
                            double min_error, double max_error) {
  // figures.py draws a curve that has no axis labels among the single values.
  Curve{what}.Expect(0, simulated / expected, 1, -min_error, max_error);
}

}  // namespace spindrift::test
