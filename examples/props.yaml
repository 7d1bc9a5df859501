# Hail falls on a hull, a distance grid and a depth image.
# Edits replace two of those colliders and add more hail.
name: props
frames: 48
spacing: 0.015
camera: {position: [0.5, 1.3, 2.4], look_at: [0, 0.25, 0]}

attributes: [{name: heat, initial: 1}]

objects:
  - {name: hail, particles: {restitution: 0.3}}

emitters:
  - {into: hail, volume: {box: {min: [-0.8, 0.7, -0.2], max: [0.8, 0.8, 0.2]}}, rate: 3000, velocity: [0, -2, 0], lifetime: 1.5}

kills:
  - {inside: {hull: {file: cup.obj}}, transform: {scale: 0.5, translate: [0.9, 0, 0]}}

colliders:
  - name: puck
    shape: {hull: {file: ring.obj}}
    transform: {scale: [1.5, 0.7, 0.7], rotate: [0, 0, 90], translate: [-0.55, 0.2, 0]}
  - name: gem
    shape:
      distance_grid:
        min: [-0.25, 0, -0.25]
        cell: 0.25
        samples:
          size: [3, 3, 3]
          values:
            - [[0.2, 0.1, 0.2], [0.1, -0.1, 0.1], [0.2, 0.1, 0.2]]
            - [[0.1, -0.1, 0.1], [-0.1, -0.3, -0.1], [0.1, -0.1, 0.1]]
            - [[0.2, 0.1, 0.2], [0.1, -0.1, 0.1], [0.2, 0.1, 0.2]]
    events: {least_speed: 1}
  - name: scan
    shape:
      depth_image:
        camera: &above {position: [0.55, 1.3, 0], look_at: [0.55, 0, 0], up: [0, 0, -1], fov: 30}
        thickness: 0.05
        depths: {size: [3, 3], values: [[0.95, 1, 0.95], [1, 1.04, 1], [0.95, 1, 0.95]]}
  - {name: floor, shape: {plane: {}}, on_contact: kill}

edits:
  - {frame: 4, replace: puck, transform: {scale: [1.5, 0.7, 0.7], rotate: [0, 0, 60], translate: [-0.55, 0.25, 0]}, over: 12}
  - frame: 6
    add: hail
    particles:
      positions: [[0, 0.9, 0], [0.05, 0.9, 0]]
      velocities: [[1, 1, 0], [-1, 1, 0]]
      attributes: [{name: heat, values: [5, 6]}]
  - frame: 10
    replace: scan
    shape:
      depth_image:
        camera: *above
        thickness: 0.05
        depths: {size: [3, 3], values: [[1, 0.97, 1], [0.97, 0.93, 0.97], [1, 0.97, 0]]}
