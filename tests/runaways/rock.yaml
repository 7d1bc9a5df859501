# Compiling it takes over 3 GB.
frames: 2
spacing: 0.05
objects: [{name: p, shape: {sphere: {radius: 0.1}}, particles: {}}]
colliders:
  - name: rock
    shape:
      displaced: {sphere: {radius: 1, center: [5, 0, 0]}, height: 0.1, detail: 1024,
                  map: {size: [2, 2], values: [0, 1, 1, 0]}}
