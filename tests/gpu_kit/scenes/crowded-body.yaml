# One body has more contacts and joints than there are colours, so some are solved one by one.
name: crowded-body
frames: 3
objects:
  - {name: tray, shape: {box: {min: [0, 0, 0], max: [2, 0.2, 2]}}, rigid: {}}
  - name: dice
    shape: {box: {min: [0.05, 0.2, 0.05], max: [0.2, 0.35, 0.2]}}
    copies: {count: [9, 1, 9], step: [0.21, 0, 0.21]}
    rigid: {}
joints:
  - {bodies: [dice.0, tray], ball: {anchor: [0.125, 0.2, 0.125]}}
  - {bodies: [dice.1, tray], ball: {anchor: [0.335, 0.2, 0.125]}}
  - {bodies: [dice.2, tray], ball: {anchor: [0.545, 0.2, 0.125]}}
  - {bodies: [dice.3, tray], ball: {anchor: [0.755, 0.2, 0.125]}}
  - {bodies: [dice.4, tray], ball: {anchor: [0.965, 0.2, 0.125]}}
  - {bodies: [dice.5, tray], ball: {anchor: [1.175, 0.2, 0.125]}}
  - {bodies: [dice.6, tray], ball: {anchor: [1.385, 0.2, 0.125]}}
  - {bodies: [dice.7, tray], ball: {anchor: [1.595, 0.2, 0.125]}}
  - {bodies: [dice.8, tray], ball: {anchor: [1.805, 0.2, 0.125]}}
  - {bodies: [dice.9, tray], ball: {anchor: [0.125, 0.2, 0.335]}}
  - {bodies: [dice.10, tray], ball: {anchor: [0.335, 0.2, 0.335]}}
  - {bodies: [dice.11, tray], ball: {anchor: [0.545, 0.2, 0.335]}}
  - {bodies: [dice.12, tray], ball: {anchor: [0.755, 0.2, 0.335]}}
  - {bodies: [dice.13, tray], ball: {anchor: [0.965, 0.2, 0.335]}}
  - {bodies: [dice.14, tray], ball: {anchor: [1.175, 0.2, 0.335]}}
  - {bodies: [dice.15, tray], ball: {anchor: [1.385, 0.2, 0.335]}}
  - {bodies: [dice.16, tray], ball: {anchor: [1.595, 0.2, 0.335]}}
  - {bodies: [dice.17, tray], ball: {anchor: [1.805, 0.2, 0.335]}}
  - {bodies: [dice.18, tray], ball: {anchor: [0.125, 0.2, 0.545]}}
  - {bodies: [dice.19, tray], ball: {anchor: [0.335, 0.2, 0.545]}}
  - {bodies: [dice.20, tray], ball: {anchor: [0.545, 0.2, 0.545]}}
  - {bodies: [dice.21, tray], ball: {anchor: [0.755, 0.2, 0.545]}}
  - {bodies: [dice.22, tray], ball: {anchor: [0.965, 0.2, 0.545]}}
  - {bodies: [dice.23, tray], ball: {anchor: [1.175, 0.2, 0.545]}}
  - {bodies: [dice.24, tray], ball: {anchor: [1.385, 0.2, 0.545]}}
  - {bodies: [dice.25, tray], ball: {anchor: [1.595, 0.2, 0.545]}}
colliders: [{shape: {plane: {}}}]
