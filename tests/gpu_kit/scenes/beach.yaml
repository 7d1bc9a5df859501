# Water lies on a sloping floor, under flip.
name: beach
frames: 3
spacing: 0.04
objects: [{name: water, shape: {box: {min: [0, 0, 0], max: [0.8, 0.18, 0.24]}}, fluid: {}}]
colliders:
  - {shape: {box: {min: [0, 0, 0], max: [0.8, 1, 0.24]}}, container: true}
  - {shape: {plane: {point: [0.1, 0, 0], normal: [-0.3, 1, 0]}}}
