# Water pours from a tipping bucket, through and round a mesh ring. `./dev demo` runs this.
name: pour
frames: 60
spacing: 0.02

objects:
  - name: water
    shape: {box: {min: [-0.95, 0.5, -0.2], max: [-0.55, 1.3, 0.2]}}
    fluid: {}

colliders:
  - name: bucket
    shape: {mesh: {file: cup.obj}}
    transform:
      scale: [1, 0.6, 1]
      translate: [-0.75, 0.5, 0]
      pivot: [0, 0.3, 0]
      keys:
        - {frame: 1, rotate: [0, 0, 0]}
        - {frame: 30, rotate: [0, 0, -115]}
  - name: ring
    shape: {mesh: {file: ring.obj}}
    transform: {rotate: [0, 20, 0], translate: [0.2, 0.15, 0]}
  - name: tank
    shape: {box: {min: [-1.3, 0, -0.5], max: [1.1, 2, 0.5]}}
    container: true
