# Confetti takes its colours from a tumbling card, spins as it falls, and sticks to a ring.
name: confetti
frames: 72
spacing: 0.01
camera: {position: [1.2, 1.3, 2.2], look_at: [0, 0.5, 0]}

objects:
  - name: confetti
    particles:
      orientation: "360 * [random(), random(), random()]"
      spin: "1500 * [random() - 0.5, random() - 0.5, random() - 0.5]"
      instance: {shape: {box: {min: [-0.012, -0.001, -0.008], max: [0.012, 0.001, 0.008]}}}

emitters:
  - name: card
    into: confetti
    surface: {box: {min: [-0.25, -0.01, -0.25], max: [0.25, 0.01, 0.25]}}
    transform: {translate: [0, 1, 0], keys: [{time: 0, rotate: [0, 0, 0]}, {time: 3, rotate: [20, 180, 0]}]}
    pass_on: [colour, uv]
    texture: {size: [1, 4, 3], values: [[1, 0.2, 0.3], [1, 0.8, 0.1], [0.2, 0.9, 0.4], [0.3, 0.5, 1]]}
    rate: 1500
    speed: 0.2

fields:
  - {drag: {}, magnitude: 3}
  - {turbulence: {size: 0.3}, magnitude: 2}

colliders:
  - name: ring
    shape: {decomposition: {mesh: {file: ring.obj}, most_pieces: 12}}
    transform: {translate: [0, 0.4, 0], keys: [{time: 0, rotate: [0, 0, 90]}, {time: 3, rotate: [0, 0, 200]}]}
    on_contact: stick
    events: {}
  - {name: floor, shape: {plane: {}}}
