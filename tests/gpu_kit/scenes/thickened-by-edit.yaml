# A block floats on a liquid that an edit thickens, under flip.
name: thickened-by-edit
frames: 3
spacing: 0.04
objects:
  - {name: block, shape: {box: {min: [0.12, 0.1, 0.08], max: [0.28, 0.22, 0.24]}}, rigid: {density: 500}}
  - {name: water, shape: {box: {min: [0, 0, 0], max: [0.56, 0.16, 0.32]}}, fluid: {}}
colliders: [{shape: {box: {min: [0, 0, 0], max: [0.56, 1, 0.32]}}, container: true}]
edits: [{frame: 2, set: objects.water.fluid.viscosity, to: 50}]
