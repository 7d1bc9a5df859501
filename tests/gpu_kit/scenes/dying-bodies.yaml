# Soft bodies fall into a region that kills particles, and each is removed as a whole.
name: dying-bodies
frames: 6
spacing: 0.05
objects:
  - name: blocks
    shape: {box: {min: [0, 0.05, 0], max: [0.15, 0.2, 0.15]}}
    copies: {count: [1, 3, 1], step: [0, 0.2, 0]}
    velocity: [0, -1, 0]
    shape_matched: {}
colliders: [{shape: {plane: {}}, on_contact: kill}]
