# A conveyor carries parts to a motor-driven paddle.
# Beside it, a swinging weight breaks its joint and falls on a spring-mounted plate.
name: machine
frames: 120
camera: {position: [0.6, 2.2, 4.6], look_at: [0, 0.6, 0]}

objects:
  - name: cans
    shape: {cylinder: {radius: 0.07, height: 0.18}}
    rigid: {density: 500, events: {least_speed: 1}}
  - name: rings
    shape: {mesh: {file: ring.obj}}
    transform: {scale: 0.7}
    copies: {list: [{position: [-0.7, 0.75, 0]}, {position: [-0.7, 1.1, 0.05], rotation: [70, 0, 0], size: 1.3}]}
    rigid: {density: 500}
  - name: paddle
    shape:
      compound:
        parts:
          - shape: {box: {min: [-0.45, -0.03, -0.3], max: [0.45, 0.03, 0.3]}}
          - shape: {box: {min: [-0.03, -0.45, -0.3], max: [0.03, 0.45, 0.3]}}
    transform: {translate: [0.5, 0.5, 0]}
    rigid: {mass: 10}
  - {name: weight, shape: {sphere: {center: [1.9, 1.7, 0], radius: 0.12}}, velocity: [0, -3, 0], rigid: {}}
  - {name: plate, shape: {box: {min: [1.2, 0.4, -0.3], max: [2.1, 0.46, 0.3]}}, rigid: {mass: 5}}

joints:
  - {name: axle, bodies: paddle, hinge: {anchor: [0.5, 0.5, 0], axis: [0, 0, -1], motor: {speed: 90, force: 200}}}
  - {name: link, bodies: weight, ball: {anchor: [1.5, 1.7, 0]}, break_force: 220}
  - {bodies: plate, slider: {axis: [0, 1, 0], stiffness: 1500, damping: 30, min: -0.35}}

emitters:
  - {into: cans, point: {position: [-1.6, 1, 0], direction: [0, -1, 0]}, speed: 1, rate: 5}

kills:
  - {when: age > 4, objects: cans}

contact_rules:
  - {with: belt, surface_velocity: [0.8, 0, 0]}

colliders:
  - {name: floor, shape: {plane: {}}}
  - {name: belt, shape: {box: {min: [-2, 0.55, -0.35], max: [0, 0.65, 0.35]}}, friction: 0.9}
