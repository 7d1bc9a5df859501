# Still water in a tank that the spacing does not divide. A round or a tilted one must do as well.
# Expected: no particle faster than 0.1 m/s in any frame, with no preroll.
name: odd-tank
frames: 25
spacing: 0.02

objects:
  - {name: water, shape: {box: {min: [0, 0, 0], max: [0.509, 0.3, 0.311]}}, fluid: {}}

colliders:
  - {name: tank, shape: {box: {min: [0, 0, 0], max: [0.509, 1, 0.311]}}, container: true}
