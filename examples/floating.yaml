# A shape-matched raft floats and a stone sinks, as Archimedes' principle predicts.
# Expected with every liquid solver, averaged over the last second: the raft's centre is within one
# spacing of the water line at 0.318 m, and the stone's centre is at most 0.11 m above the floor.
name: floating
frames: 121
spacing: 0.02

objects:
  - name: water
    shape: {box: {min: [0, 0, 0], max: [1, 0.3, 1]}}
    fluid: {density: 1000}
  - name: raft
    shape: {box: {min: [0.1, 0.32, 0.1], max: [0.5, 0.52, 0.5]}}
    shape_matched: {density: 500}
  - name: stone
    shape: {sphere: {center: [0.75, 0.42, 0.75], radius: 0.08}}
    shape_matched: {density: 2500}

colliders:
  - name: tank
    shape: {box: {min: [0, 0, 0], max: [1, 1, 1]}}
    container: true
