# Its seeds are crowded at the curved wall, and easing them apart takes many iterations.
frames: 2
spacing: 0.01
solver: {fluid: dfsph, max_density_error: 0.00001, max_iterations: 10000}
objects: [{name: water, shape: {sphere: {radius: 0.41}}, fluid: {}}]
colliders: [{shape: {sphere: {radius: 0.403}}, container: true}]
