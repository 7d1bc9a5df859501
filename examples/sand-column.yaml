# A cylinder of sand, twice as high as its radius r, collapses on a rough floor.
# The grains start with a slight seeded jitter, because a perfect lattice would stand for ever.
# Expected: the run-out (R - r) / r is within 25% of 2.26 (Lube and others 2004), where R is the
# 99th percentile of the distance from the axis. The centre of mass sinks by less than 1% between
# 2 s and 4 s.
name: sand-column
frames: 97
spacing: 0.008

objects:
  - name: sand
    shape: {cylinder: {center: [0, 0.1, 0], radius: 0.1, height: 0.2}}
    grains: {density: 1600, friction: 0.6}

colliders:
  - name: floor
    shape: {plane: {point: [0, 0, 0], normal: [0, 1, 0]}}
    friction: 0.6
