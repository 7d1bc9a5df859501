# Two liquids fall on every kind of collider while a paddle stirs them.
name: shapes
frames: 48
spacing: 0.02

objects:
  - name: water
    shape: {cylinder: {center: [0, 0.5, 0], radius: 0.3, height: 0.3}}
    fluid: {}
  - name: syrup
    shape: {mesh: {file: ring.obj}}
    transform: {rotate: [0, 0, 90], translate: [0, 0.8, 0]}
    velocity: [0, -1, 0]
    fluid: {density: 1400, viscosity: 10}

colliders:
  - name: tub
    shape: {cylinder: {center: [0, 0.6, 0], radius: 0.45, height: 1.4}}
    container: true
  - name: floor
    shape: {plane: {point: [0, 0, 0], normal: [0.05, 1, 0]}}
  - name: spike
    shape: {cone: {center: [0, 0.2, 0], radius: 0.1, height: 0.2}}
  - name: ball
    shape: {sphere: {center: [0.2, 0.25, 0.1], radius: 0.07}}
    restitution: 0.5
  - name: rail
    shape: {capsule: {center: [-0.2, 0.25, 0], radius: 0.04, height: 0.4, axis: [0, 0, 1]}}
  - name: paddle
    shape: {box: {min: [-0.35, 0.05, -0.01], max: [0.35, 0.15, 0.01]}}
    transform:
      keys:
        - {time: 0, rotate: [0, 0, 0]}
        - {time: 2, rotate: [0, 240, 0]}
