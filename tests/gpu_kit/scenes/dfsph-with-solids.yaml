# Liquids with every property, among solids, under dfsph.
name: dfsph-with-solids
frames: 3
spacing: 0.04
solver: {fluid: dfsph, substeps: 24}
objects:
  - {name: crate, shape: {box: {min: [0.04, 0.16, 0.04], max: [0.16, 0.28, 0.16]}}, rigid: {density: 500}}
  - {name: jelly, shape: {box: {min: [0.2, 0.16, 0.04], max: [0.32, 0.28, 0.16]}}, shape_matched: {}}
  - {name: oil, shape: {box: {min: [0, 0, 0], max: [0.2, 0.16, 0.2]}}, fluid: {density: 800, viscosity: 20, shear_thinning: {rate: 1}}}
  - {name: water, shape: {box: {min: [0.2, 0, 0], max: [0.4, 0.16, 0.2]}}, fluid: {surface_tension: 1, adhesion: 1, vorticity: 1}}
colliders: [{shape: {box: {min: [0, 0, 0], max: [0.4, 1, 0.2]}}, container: true}]
