# The water leaves the world's bounds, which a GPU reports one synchronisation later than the cpu.
name: lost-water
frames: 20
spacing: 0.05
objects: [{name: water, shape: {box: {min: [0, -104856.5, 0], max: [0.2, -104856.3, 0.2]}}, fluid: {}}]
