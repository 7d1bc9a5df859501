# Gravity leans for half a period, and then the water sloshes freely.
# Expected, of the centre of mass: a period of 2π / √(g k tanh(k h)) = 1.228 s within 3%, where
# k = π / length; at most 5% of the amplitude lost in a period, and none gained. Water loses 2%.
name: sloshing
frames: 145
spacing: 0.02
gravity: [0.6, -9.81, 0]

objects:
  - {name: water, shape: {box: {min: [0, 0, 0], max: [1, 0.4, 0.12]}}, fluid: {}}

colliders:
  - {name: tank, shape: {box: {min: [0, 0, 0], max: [1, 0.8, 0.12]}}, container: true}

edits:
  - {frame: 16, set: gravity, to: [0, -9.81, 0]}
