# The tank closes on the water.
name: crushed
frames: 8
spacing: 0.05
solver: {fluid: dfsph, max_iterations: 10}
objects: [{name: water, shape: {box: {min: [0, 0, 0], max: [0.2, 0.2, 0.2]}}, fluid: {}}]
colliders:
  - shape: {box: {min: [0, 0, 0], max: [0.2, 0.21, 0.2]}}
    container: true
    transform: {keys: [{frame: 1, scale: 1}, {frame: 4, scale: [1, 0.2, 1]}]}
