# Recorded edits drag a ball through a pool, then tilt gravity and thicken the water.
name: plunge
frames: 48
spacing: 0.016
camera: {position: [0.95, 1.0, 1.75], look_at: [0.02, 0.16, 0], fov: 32}

objects:
  - name: water
    shape: {box: {min: [-0.56, 0, -0.28], max: [0.56, 0.176, 0.28]}}
    fluid: {}

colliders:
  - name: pool
    shape: {box: {min: [-0.56, 0, -0.28], max: [0.56, 0.6, 0.28]}}
    container: true
  - name: ball
    shape: {sphere: {center: [-0.36, 0.34, 0], radius: 0.12}}

edits:
  - {frame: 1, move: ball, to: [0.05, -0.19, 0], over: 5}
  - {frame: 5, move: ball, to: [0.6, -0.17, 0], over: 12}
  - {frame: 9, set: gravity, to: [-2, -9.6, 0]}
  - {frame: 11, set: objects.water.fluid.viscosity, to: 0.2}
