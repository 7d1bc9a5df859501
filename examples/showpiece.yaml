# Debris and water land on strips of cloth.
name: showpiece
frames: 72
spacing: 0.02
camera: {position: [1.5, 1.5, 2.3], look_at: [0, 0.5, 0]}

objects:
  - {name: water, fluid: {}}
  - name: strips
    shape: {sheet: {origin: [-0.7, 0.6, -0.39], u: [1.4, 0, 0], v: [0, 0, 0.22]}}
    copies: {count: [1, 1, 3], step: [0, 0, 0.28]}
    cloth: {density: 0.5}
    pins:
      - shape: {box: {min: [-0.8, 0, -1], max: [-0.69, 1, 1]}}
        transform: {keys: [{time: 0, translate: [0, 0, 0]}, {time: 0.4, translate: [0.05, 0, 0]}]}
      - shape: {box: {min: [0.69, 0, -1], max: [0.8, 1, 1]}}
        transform: {keys: [{time: 0, translate: [0, 0, 0]}, {time: 0.4, translate: [-0.05, 0, 0]}]}
  - name: bricks
    shape: {box: {min: [0, 0, 0], max: [0.12, 0.08, 0.08]}}
    shape_matched: {density: 400}
  - name: rings
    shape: {mesh: {file: ring.obj}}
    transform: {scale: 0.55}
    copies:
      random:
        count: 3
        min: {position: [-0.4, 1, -0.3]}
        max: {position: [0.4, 1.8, 0.3], rotation: [360, 360, 360]}
    shape_matched: {density: 300}

emitters:
  - {into: water, nozzle: {center: [-0.45, 1.1, 0], direction: [1, -2, 0], radius: 0.07}, speed: 1.2, end: 2}
  - {into: bricks, volume: {box: {min: [0, 1.2, -0.35], max: [0.5, 1.3, 0.35]}}, rate: 10, end: 2}

colliders:
  - {name: tray, shape: {box: {min: [-0.9, 0, -0.6], max: [0.9, 2.2, 0.6]}}, container: true}
