# Four hundred stacks of ten boxes drop into place, and all of them stay standing.
# This is the benchmark for rigid bodies.
name: box-pile
fps: 60
frames: 301
solver: {sleep: false}

objects:
  - name: crates
    shape: {box: {min: [0, 0.1, 0], max: [1, 1.1, 1]}}
    copies: {count: [20, 10, 20], step: [1.1, 1.1, 1.1]}
    rigid: {density: 1, friction: 0.5}

colliders:
  - {name: floor, shape: {plane: {}}, friction: 0.5}
