# Jelly bounces, clay dents, and wet sand is poured over both.
name: jelly
frames: 48
spacing: 0.02
camera: {position: [0.4, 0.8, 1.8], look_at: [0, 0.2, 0]}

objects:
  - name: jelly
    shape: {box: {min: [-0.1, -0.1, -0.1], max: [0.1, 0.1, 0.1]}}
    transform: {rotate: [20, 0, 30], translate: [-0.3, 0.5, 0]}
    shape_matched: {stiffness: 30000}
  - name: clay
    shape: {sphere: {center: [0.3, 0.8, 0], radius: 0.12}}
    shape_matched: {density: 1800, stiffness: 200000, yield: 0.03}
  - {name: sand, grains: {cohesion: 300}}

emitters:
  - {into: sand, nozzle: {center: [0, 0.7, 0], direction: [0, -1, 0], radius: 0.08}, speed: 1}

colliders:
  - {name: floor, shape: {plane: {}}}
