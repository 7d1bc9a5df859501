# An object starts from a list of particles instead of a shape.
# To read the particles from a cache, write `points: {file: water.0048.bgeo}`.
frames: 24
spacing: 0.05
attributes:
  - {name: heat, initial: "0"}
objects:
  - name: pool
    shape: {box: {min: [-0.4, 0, -0.4], max: [0.4, 0.2, 0.4]}}
    fluid: {}
  - name: drops
    points:
      positions: [0, 0, 0, 0.2, 0.1, 0, -0.2, 0.2, 0.1]
      velocities: [0, -1, 0, -0.5, 0, 0, 0.5, 0, 0]
      attributes: [{name: heat, values: [1, 2, 3]}]
    transform: {translate: [0, 0.5, 0]}
    fluid: {}
colliders:
  - {name: tank, shape: {box: {min: [-0.4, 0, -0.4], max: [0.4, 2, 0.4]}}, container: true}
