# Counting its seeds walks every row of each copy's lattice, and nearly all are empty.
frames: 2
spacing: 0.01
objects:
  - name: rod
    shape: {capsule: {radius: 0.011, height: 50, axis: [0, 1, 1]}}
    copies: {count: [400, 1, 1], step: [1, 0, 0]}
    particles: {}
