# A round column of sand, twice as high as its radius r, slumps on a rough floor.
# Grains start with a slight seeded jitter; a perfect lattice would stand for ever.
# Expect: run-out (R - r) / r = 2.26 within 25% (Lube and others 2004), where R is the
# 99th percentile of distance from the axis; the centre of mass sinks under 1% from 2 s to 4 s.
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
