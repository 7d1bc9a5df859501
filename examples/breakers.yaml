# A wave breaks on a rocky shore, and throws up spray, foam and bubbles.
name: breakers
frames: 60
spacing: 0.02
camera: {position: [0.9, 1.3, 2.6], look_at: [0, 0.15, 0]}

objects:
  - {name: sea, shape: {box: {min: [-1, 0, -0.3], max: [-0.5, 0.6, 0.3]}}, fluid: {}}
  - {name: shallows, shape: {box: {min: [-0.5, 0, -0.3], max: [1, 0.1, 0.3]}}, fluid: {}}
  - {name: foam, particles: {friction: 0}}

whitewater:
  - {into: foam, lifetime: 1}

colliders:
  - {name: tank, shape: {box: {min: [-1, 0, -0.3], max: [1, 1.2, 0.3]}}, container: true}
  - name: shore
    shape:
      height_field:
        min: [0.1, -0.01, -0.32]
        max: [1.02, 0.3, 0.32]
        heights:
          size: [4, 5]
          values:
            - [0, 0.2, 0.5, 0.6, 1]
            - [0, 0.1, 0.2, 0.7, 0.9]
            - [0, 0.3, 0.4, 0.5, 0.8]
            - [0, 0.1, 0.3, 0.8, 1]
  - name: rock
    shape:
      displaced:
        sphere: {center: [0.05, 0.08, 0.05], radius: 0.1}
        height: 0.05
        detail: 8
        map: {size: [3, 6], values: [[0, 1, 0, 0.5, 1, 0], [1, 0, 0.7, 0, 0.2, 1], [0, 0.5, 1, 0, 1, 0]]}
