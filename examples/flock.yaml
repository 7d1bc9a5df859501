# Birds gather into flocks, and wheel about a roost.
name: flock
frames: 120
spacing: 0.1
gravity: [0, 0, 0]

objects:
  - name: birds
    particles: {}

emitters:
  - {into: birds, volume: {sphere: {center: [0, 5, 0], radius: 4}}, speed: 3, bursts: [{frame: 1, count: 3000}]}

fields:
  - {name: flock, flock: {radius: 1, gap: 0.35, separation: 6, alignment: 4, cohesion: 4, speed: 4}}
  - {name: roost, radial: {}, center: [0, 5, 0], magnitude: -3}
