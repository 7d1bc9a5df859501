# Birds gather into a flock and circle a roost.
name: flock
frames: 120
spacing: 0.1
gravity: [0, 0, 0]

objects:
  - name: birds
    particles: {}

emitters:
  - {into: birds, volume: {sphere: {center: [0, 8, 0], radius: 6}}, speed: 3, bursts: [{frame: 1, count: 3000}]}

fields:
  - {name: flock, flock: {radius: 1, gap: 0.6, separation: 8, alignment: 4, cohesion: 3, speed: 4}}
  - {name: roost, radial: {}, center: [0, 8, 0], magnitude: -3}
