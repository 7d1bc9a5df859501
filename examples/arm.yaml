# Water runs over a bending arm from a skinned glTF file, and drains through the floor.
name: arm
frames: 72
spacing: 0.012
camera: {position: [0.45, 0.85, 1.7], look_at: [0, 0.4, 0]}

objects:
  - {name: water, fluid: {}}

emitters:
  - {name: shower, into: water, nozzle: {center: [-0.06, 0.8, 0], direction: [0, -1, 0], radius: 0.05}, speed: 1}

colliders:
  - name: arm
    shape: {mesh: {file: arm.glb, animation: curl, loop: true}}
    transform: {translate: [0, 0.4, 0]}
  - {name: floor, shape: {plane: {}}, on_contact: kill}
