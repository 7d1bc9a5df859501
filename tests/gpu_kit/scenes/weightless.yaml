# Water meets solids of each kind under flip, with no wall to take up its momentum.
name: weightless
frames: 3
spacing: 0.04
gravity: [0, 0, 0]
solver: {substeps: 24}
objects:
  - {name: crate, shape: {box: {min: [0.24, 0, 0], max: [0.36, 0.12, 0.12]}}, rigid: {}}
  - {name: sand, shape: {box: {min: [0.24, 0.16, 0], max: [0.32, 0.24, 0.08]}}, grains: {}}
  - {name: rope, shape: {line: {from: [0.2, 0, 0.2], to: [0.2, 0.2, 0.2]}}, rope: {}}
  - {name: sheet, shape: {sheet: {origin: [0.26, 0, 0.16], u: [0, 0.2, 0], v: [0, 0, 0.12]}}, cloth: {}}
  - {name: water, shape: {box: {min: [0, 0, 0], max: [0.24, 0.24, 0.24]}}, velocity: [1, 0, 0], fluid: {}}
