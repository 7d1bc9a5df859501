// The gas in a closed cloth. Its pressure times its volume is constant.
#pragma once

#include "gpu/deformable/vertex_view.h"

namespace spindrift {

struct BalloonView {
  struct Balloon {
    int32_t first_run, end_run;
    // Offsets are taken from this vertex.
    int32_t origin;
    // In cubic position units; negative where its faces are wound inwards.
    double volume;
  };
  // A few consecutive vertices of one.
  struct Run {
    int32_t first, end;
    int32_t balloon;
  };

  VertexView home;
  Fans fans;
  In<Balloon> balloons;
  In<Run> runs;
  Out<double> run_volumes, pressures;

  // The gradient of the volume, in square position units.
  SD_INLINE Vec3d AreaAt(int32_t i) const {
    Vec3d sum = {};
    fans.ForEach(i, [&](int32_t b, int32_t c) SD_LAMBDA {
      sum += Cross(home.predicted.Between(i, b), home.predicted.Between(i, c));
    });
    return sum / 6;
  }
};

struct SumVolumes {
  BalloonView view;
  VectorOut areas;

  SD_INLINE void operator()(int32_t number) const {
    const BalloonView::Run& run = view.runs[number];
    double sum = 0;
    for (int32_t i = run.first; i < run.end; ++i) {
      const Vec3d area = view.AreaAt(i);
      areas.Set(i, Cast<float>(area));
      sum += Dot(view.home.predicted.Between(view.balloons[run.balloon].origin, i), area);
    }
    view.run_volumes.Set(number, sum / 3);
  }
};

struct FindPressures {
  BalloonView view;

  SD_INLINE void operator()(int32_t number) const {
    const BalloonView::Balloon& balloon = view.balloons[number];
    double volume = 0;
    for (int32_t run = balloon.first_run; run < balloon.end_run; ++run)
      volume += view.run_volumes[run];
    const double pressure =
        view.home.MaterialOf(balloon.origin).pressure / Max(volume / balloon.volume, 0.25);
    view.pressures.Set(number, balloon.volume < 0 ? -pressure : pressure);
  }
};

struct Inflate {
  BalloonView view;
  VectorIn areas;
  double substep;

  SD_INLINE void operator()(int32_t number) const {
    const BalloonView::Run& run = view.runs[number];
    const double impulse = view.pressures[run.balloon] * substep * substep * view.home.scale.unit();
    for (int32_t i = run.first; i < run.end; ++i)
      view.home.Correct(i, Cast<double>(areas[i]) * (impulse * view.home.vertices[i].inverse_mass));
  }
};

}  // namespace spindrift
