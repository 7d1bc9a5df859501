// Sine and cosine without libm, whose last bits differ between systems.
#pragma once

#include "gpu/math/scalar.h"

namespace spindrift {

struct SineCosine {
  double sine, cosine;
};

// The result is exact at multiples of 90 degrees.
SD_INLINE SineCosine SinCosDegrees(double degrees) {
  const int64_t quarters = RoundToInt(degrees / 90);
  const double radians = (degrees - static_cast<double>(quarters) * 90) * 0.017453292519943295;
  // Taylor series in Horner's form; nine terms reach rounding error within 45 degrees.
  double sine = 1;
  double cosine = 1;
  for (int n = 18; n > 0; n -= 2) {
    sine = 1 - sine * radians * radians / (n * (n + 1));
    cosine = 1 - cosine * radians * radians / (n * (n - 1));
  }
  sine *= radians;
  switch (quarters & 3) {
    case 0:
      return {sine, cosine};
    case 1:
      return {cosine, -sine};
    case 2:
      return {-sine, -cosine};
    default:
      return {-cosine, sine};
  }
}

}  // namespace spindrift
