# One kernel runs for minutes: every bird sees every other.
frames: 2
spacing: 0.05
objects: [{name: birds, particles: {}}]
emitters: [{into: birds, volume: {sphere: {radius: 1}}, bursts: [{frame: 1, count: 400000}]}]
fields: [{flock: {radius: 100}}]
