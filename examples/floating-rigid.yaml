# Two rigid bodies fall into water: a raft floats half submerged, and a stone sinks.
name: floating-rigid
frames: 121
spacing: 0.02

objects:
  - {name: water, shape: {box: {min: [0, 0, 0], max: [1, 0.3, 1]}}, fluid: {}}
  - {name: raft, shape: {box: {min: [0.1, 0.32, 0.1], max: [0.5, 0.52, 0.5]}}, rigid: {density: 500}}
  - {name: stone, shape: {sphere: {center: [0.75, 0.42, 0.75], radius: 0.08}}, rigid: {density: 2500}}

colliders:
  - {name: tank, shape: {box: {min: [0, 0, 0], max: [1, 1, 1]}}, container: true}
