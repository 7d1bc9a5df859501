# Honey, ketchup and a drop of mercury land on a slope, with the weakly compressible solver.
name: honey
frames: 24
spacing: 0.002
time_scale: 0.25
solver: {fluid: wcsph}
camera: {position: [0.05, 0.1, 0.25], look_at: [0, 0.01, 0]}

objects:
  - name: honey
    shape: {sphere: {center: [-0.05, 0.03, 0], radius: 0.016}}
    fluid: {density: 1400, viscosity: 10, surface_tension: 0.07, adhesion: 0.12}
  - name: ketchup
    shape: {sphere: {center: [0, 0.03, 0], radius: 0.016}}
    fluid: {density: 1100, viscosity: 50, shear_thinning: {rate: 0.1, index: 0.3}}
  - name: mercury
    shape: {box: {min: [0.04, 0.01, -0.01], max: [0.06, 0.03, 0.01]}}
    fluid: {density: 5000, surface_tension: 0.49}

colliders:
  - {name: slope, shape: {plane: {normal: [0, 1, 0.1]}}}
