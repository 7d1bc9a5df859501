# A ragdoll walks off a landing, goes limp and falls down the stairs.
name: stairs
frames: 120
camera: {position: [6.5, 3.6, 5], look_at: [0, 1.5, 1.2]}

objects:
  - name: dummy
    transform: {keys: [{time: 0, translate: [0, 1.8, -0.9]}, {time: 1, translate: [0, 1.8, 1]}]}
    ragdoll:
      file: dummy.glb
      animation: walk
      loop: true
      release: 0.4
      blend: 0.15
      friction: 0.3
      limbs:
        - {name: Shin.L, hinge: [1, 0, 0]}
        - {name: Shin.R, hinge: [1, 0, 0]}
        - {name: Forearm.L, hinge: [0, -1, 0]}
        - {name: Forearm.R, hinge: [0, 1, 0]}

colliders:
  - {name: floor, shape: {plane: {}}}
  - name: stairs
    friction: 0.3
    shape:
      compound:
        parts:
          - shape: {box: {min: [-1, 0, -1.5], max: [1, 1.8, 0]}}
          - shape: {box: {min: [-1, 0, 0], max: [1, 1.6, 0.26]}}
          - shape: {box: {min: [-1, 0, 0.26], max: [1, 1.4, 0.52]}}
          - shape: {box: {min: [-1, 0, 0.52], max: [1, 1.2, 0.78]}}
          - shape: {box: {min: [-1, 0, 0.78], max: [1, 1, 1.04]}}
          - shape: {box: {min: [-1, 0, 1.04], max: [1, 0.8, 1.3]}}
          - shape: {box: {min: [-1, 0, 1.3], max: [1, 0.6, 1.56]}}
          - shape: {box: {min: [-1, 0, 1.56], max: [1, 0.4, 1.82]}}
          - shape: {box: {min: [-1, 0, 1.82], max: [1, 0.2, 2.08]}}
