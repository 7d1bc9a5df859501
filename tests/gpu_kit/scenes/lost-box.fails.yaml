# The same as lost-water, for a rigid body.
name: lost-box
frames: 20
spacing: 0.05
objects: [{name: crate, shape: {box: {min: [0, -104856.3, 0], max: [0.2, -104856.1, 0.2]}}, rigid: {}}]
