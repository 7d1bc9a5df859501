# Dust rises from a ring into a turbulent whirlwind, while a burst of hail bounces off a mesh.
name: whirl
frames: 72
spacing: 0.012
gravity: [0, 0, 0]

attributes:
  - {name: weight, initial: "mix(0.5, 1.5, random())"}
  - {name: tint, type: vector, initial: [1, 0.5, 0], update: "tint * (1 - dt)"}
  - {name: lot, type: int, initial: "random() * 4"}

objects:
  - {name: dust, particles: {}}
  - {name: hail, particles: {restitution: 0.6, friction: 0.2}}

emitters:
  - name: hearth
    into: dust
    surface: {mesh: {file: ring.obj}}
    transform: {scale: 2, rotate: [0, 0, 90], translate: [0, 0.12, 0]}
    keys: [{time: 0, rate: 2000}, {time: 1, rate: 16000}]
    speed: 0.1
    lifetime: 1.8
    lifetime_variance: 0.6
  - name: cloud
    into: hail
    volume: {sphere: {center: [1.1, 0.9, 0], radius: 0.2}}
    bursts: [{frame: 2, count: 600}, {frame: 30, count: 600}]

fields:
  - {name: spin, vortex: {}, magnitude: 9, attenuation: 0.4, objects: dust}
  - {name: draw, expression: "[-position.x * 14, 2.2 / weight, -position.z * 14]", objects: dust}
  - {name: eddies, turbulence: {size: 0.3}, magnitude: 3, objects: dust}
  - {name: still, drag: {}, magnitude: 2, objects: dust}
  - {name: fall, uniform: {direction: [0, -1, 0]}, magnitude: 9.81, objects: hail}
  - name: gust
    air: {velocity: [0, 0, 2]}
    region: {box: {min: [0.5, 0.5, -1], max: [2, 0.7, 1]}}

kills:
  - {outside: {sphere: {radius: 2.2}}}
  - {when: "age > 1 && length(velocity) < 0.05", objects: hail}

colliders:
  - {name: ground, shape: {plane: {}}}
  - name: hoop
    shape: {mesh: {file: ring.obj}}
    transform: {keys: [{time: 0, rotate: [0, 0, 0]}, {time: 3, rotate: [0, 180, 0]}], translate: [1.1, 0.25, 0]}
