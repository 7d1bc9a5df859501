# A rigid body leaves the world's bounds, as the water does in lost-water.fails.yaml.
name: lost-box
frames: 20
spacing: 0.05
objects: [{name: crate, shape: {box: {min: [0, -104856.3, 0], max: [0.2, -104856.1, 0.2]}}, rigid: {}}]
