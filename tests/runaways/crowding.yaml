# A burst puts all its liquid into a few cells.
frames: 3
spacing: 0.02
solver: {fluid: dfsph}
objects: [{name: water, fluid: {}}]
emitters: [{into: water, volume: {sphere: {radius: 0.02}}, bursts: [{frame: 1, count: 400000}]}]
