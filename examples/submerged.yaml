# Four things let go under water.
# Expected: the cork, which starts on the floor, is at the surface within 1.5 s. The ball, a tenth
# denser than water, sinks 0.16 m in 0.75 s within 30% (added mass, and a drag coefficient of 0.44).
# The pebble, which is smaller than the spacing, and the steel wire each sink at 0.68 m/s within 30%.
name: submerged
frames: 37
spacing: 0.02

objects:
  - {name: cork, shape: {sphere: {center: [0.2, 0.06, 0.25], radius: 0.06}}, rigid: {density: 250}}
  - {name: ball, shape: {sphere: {center: [0.65, 0.45, 0.25], radius: 0.08}}, rigid: {density: 1100}}
  - {name: pebble, shape: {sphere: {center: [0.95, 0.5, 0.25], radius: 0.005}}, rigid: {density: 2600}}
  - {name: wire, shape: {line: {from: [1.1, 0.5, 0.1], to: [1.1, 0.5, 0.4]}}, rope: {density: 0.15, thickness: 0.005}}
  - {name: water, shape: {box: {min: [0, 0, 0], max: [1.2, 0.6, 0.5]}}, fluid: {}}

colliders:
  - {name: tank, shape: {box: {min: [0, 0, 0], max: [1.2, 1, 0.5]}}, container: true}
