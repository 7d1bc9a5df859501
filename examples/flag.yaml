# A flag tears loose in the wind, beside a balloon and a rotating ball of hair.
name: flag
frames: 72
spacing: 0.02
wind: [7, 0, 1]
camera: {position: [0.6, 1.1, 3], look_at: [0.3, 0.7, 0]}

objects:
  - name: flag
    shape: {sheet: {origin: [-0.6, 0.9, 0], u: [0.9, 0, 0], v: [0, 0.5, 0]}}
    cloth: {density: 0.1, stretch: 300, tear: 0.15}
    pins:
      - shape: {box: {min: [-0.7, 1.2, -1], max: [-0.59, 2, 1]}}
      - shape: {box: {min: [-0.7, 0, -1], max: [-0.59, 1.1, 1]}}
        transform: {keys: [{time: 1.5, translate: [0, 0, 0]}, {time: 3, translate: [0, -0.6, 0]}]}
  - name: balloon
    shape: {sphere: {center: [-0.5, 0.5, 0], radius: 0.15}}
    cloth: {density: 1, pressure: 300, drag: 0.2, lift: 0}
  - name: hair
    shape: &head {sphere: {radius: 0.12}}
    transform: &nod {translate: [0.7, 0.5, 0], keys: [{time: 0, rotate: [0, 0, 0]}, {time: 3, rotate: [0, 270, 40]}]}
    hair: {strands: 200, length: 0.25, drag: 0.1, tethers: 0.02}

fields:
  - {turbulence: {size: 0.4}, magnitude: 4, objects: flag}

colliders:
  - {name: head, shape: *head, transform: *nod}
  - {name: floor, shape: {plane: {}}}
