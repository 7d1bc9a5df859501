// The pressure of the gas in a closed cloth, by Boyle's law: pressure times volume is constant.
#pragma once

#include "gpu/deformable/vertex_view.h"

namespace spindrift {

struct BalloonView {
  struct Balloon {
    int32_t first_run, end_run;
    // Positions are taken relative to this vertex.
    int32_t origin;
    // The rest volume, in cubic position units. It is negative if the faces are wound inwards.
    double volume;
  };
  // A few consecutive vertices of one balloon. Summing by these runs fixes the order of addition.
  struct Run {
    int32_t first, end;
    int32_t balloon;
  };

  VertexView structures;
  TriangleFans fans;
  In<Balloon> balloons;
  In<Run> runs;
  Out<double> run_volumes, pressures;

  // The gradient of the volume with respect to the vertex's position, in square position units.
  SD_INLINE Vec3d AreaAt(int32_t i) const {
    Vec3d sum = {};
    fans.ForEach(i, [&](int32_t b, int32_t c) SD_LAMBDA {
      sum += Cross(structures.predicted.Between(i, b), structures.predicted.Between(i, c));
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
      sum += Dot(view.structures.predicted.Between(view.balloons[run.balloon].origin, i), area);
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
    const double pressure = view.structures.MaterialOf(balloon.origin).pressure /
                            Max(volume / balloon.volume, kMinBalloonVolumeFraction);
    view.pressures.Set(number, balloon.volume < 0 ? -pressure : pressure);
  }
};

struct Inflate {
  BalloonView view;
  VectorIn areas;
  double substep;

  SD_INLINE void operator()(int32_t number) const {
    const BalloonView::Run& run = view.runs[number];
    const double impulse =
        view.pressures[run.balloon] * substep * substep * view.structures.scale.unit();
    for (int32_t i = run.first; i < run.end; ++i)
      view.structures.Correct(
          i, Cast<double>(areas[i]) * (impulse * view.structures.vertices[i].inverse_mass));
  }
};

}  // namespace spindrift
