# Crates and a rope fall into water and oil, in two dimensions and with the pbf solver.
name: harbour
planar: true
frames: 72
spacing: 0.01
solver: {fluid: pbf}
camera: {position: [0.6, 0.4, 2], look_at: [0.6, 0.4, 0]}

objects:
  - {name: water, shape: {box: {min: [0, 0, -1], max: [0.7, 0.4, 1]}}, fluid: {vorticity: 2}}
  - {name: oil, shape: {box: {min: [0.9, 0, -1], max: [1.2, 0.3, 1]}}, fluid: {density: 700, viscosity: 0.05}}
  - name: crates
    shape: {sheet: {origin: [-0.06, -0.04, 0], u: [0.12, 0, 0], v: [0, 0.08, 0]}}
    copies:
      list:
        - {position: [0.2, 0.6, 0], rotation: [0, 0, 20]}
        - {position: [0.5, 0.7, 0], size: [2, 1, 1]}
        - {position: [0.85, 0.75, 0], size: 1.3, rotation: [0, 0, -30]}
    quads: {density: 4}
  - name: rope
    shape: {line: {from: [0.7, 0.55, 0], to: [1.1, 0.55, 0]}}
    rope: {density: 0.2, stretch: 200}
    pins: [{shape: {sphere: {center: [1.1, 0.55, 0], radius: 0.004}}, end: 2}]

colliders:
  - {name: tank, shape: {box: {min: [0, 0, -0.1], max: [1.2, 1, 0.1]}}, container: true}
