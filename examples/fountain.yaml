# A jet of water bends in the wind and drains away, and throws off a mist of plain particles.
name: fountain
frames: 72
spacing: 0.015

attributes:
  - {name: dye, initial: "0.5 + 0.5 * sin(8 * time)", objects: water}

objects:
  - {name: water, shape: {cylinder: {center: [0, 0.03, 0], radius: 0.5, height: 0.06}}, fluid: {}}
  - {name: mist, particles: {}}

emitters:
  - name: jet
    into: water
    nozzle: {center: [0, 0.15, 0], direction: [0, 1, 0], radius: 0.045}
    keys: [{time: 0, speed: 2}, {time: 1, speed: 3.2}]
  - name: spray
    into: mist
    point: {position: [0, 0.15, 0], direction: [0, 1, 0], spread: 25}
    rate: 600
    speed: 3
    speed_variance: 1
    lifetime: 0.45

fields:
  - {name: wind, air: {velocity: [3, 0, 0]}, magnitude: 0.6, region: {plane: {point: [0, 0.2, 0], normal: [0, -1, 0]}}}

kills:
  - {name: drain, inside: {sphere: {center: [-0.35, 0, 0], radius: 0.07}}}

colliders:
  - {name: basin, shape: {cylinder: {center: [0, 0.5, 0], radius: 0.5, height: 1}}, container: true}
