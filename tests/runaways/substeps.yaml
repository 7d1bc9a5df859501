# One step has 100,000 substeps.
frames: 2
fps: 1000
spacing: 0.004
solver: {substeps: 100000}
objects: [{name: sheet, shape: {sheet: {u: [1, 0, 0], v: [0, 0, 1]}}, cloth: {}}]
