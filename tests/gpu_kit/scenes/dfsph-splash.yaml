# A splash with whitewater under dfsph, whose drops take longer steps than its bulk.
name: dfsph-splash
frames: 7
spacing: 0.04
solver: {fluid: dfsph}
objects:
  - {name: water, shape: {box: {min: [0, 0, 0], max: [0.24, 0.4, 0.2]}}, fluid: {}}
  - {name: foam, particles: {}}
whitewater: [{into: foam}]
colliders: [{shape: {box: {min: [0, 0, 0], max: [0.6, 1, 0.2]}}, container: true}]
