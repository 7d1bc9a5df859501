# Two thick liquids with surface tension, a nozzle, and things of every size in them, under flip.
name: thick-liquids
frames: 3
spacing: 0.04
objects:
  - {name: plate, shape: {box: {min: [0.02, 0.12, 0.02], max: [0.3, 0.13, 0.3]}}, rigid: {}}
  - {name: pebble, shape: {sphere: {center: [0.36, 0.1, 0.1], radius: 0.01}}, rigid: {}}
  - {name: oil, shape: {box: {min: [0, 0.16, 0], max: [0.4, 0.28, 0.32]}}, fluid: {density: 800, surface_tension: 1}}
  - name: syrup
    shape: {box: {min: [0, 0, 0], max: [0.4, 0.16, 0.32]}}
    fluid: {viscosity: 20, shear_thinning: {rate: 1}, surface_tension: 1, vorticity: 1}
  - {name: drop, shape: {sphere: {center: [0.1, 2, 0.1], radius: 0.025}}, velocity: [0, -30, 0], fluid: {}}
emitters: [{into: syrup, nozzle: {center: [0.2, 0.3, 0.16], direction: [0, -1, 0], radius: 0.06}, speed: 0.5}]
colliders: [{shape: {box: {min: [0, 0, 0], max: [0.4, 3, 0.32]}}, container: true}, {shape: {sphere: {radius: 0.03}}, on_contact: kill}]
