"""A scene with every kind of object, written by the real command, for real readers to open."""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy

# The sparks start late and die, so their count is zero at first and then changes.
SCENE = """
start_frame: -2
frames: 6
spacing: 0.04
attributes: [{name: heat, initial: "id"}]
objects:
  - {name: 'wa/ter "é"', shape: {box: {min: [0, 0, 0], max: [0.4, 0.4, 0.4]}}, fluid: {}}
  - {name: 1 spark, particles: {}}
  - name: flag
    shape: {sheet: {origin: [1, 1, 0], u: [0.2, 0, 0], v: [0, 0, 0.2]}}
    cloth: {}
  - name: plank
    shape: {box: {min: [-0.3, -0.05, -0.1], max: [0.3, 0.05, 0.1]}}
    transform: {translate: [3, 2, 0], rotate: [0, 0, 90]}
    rigid: {}
emitters:
  - {into: 1 spark, point: {position: [-1, 1, 0]}, rate: 500, start: 0.05, lifetime: 0.08, speed: 1}
colliders:
  - {shape: {plane: {point: [0, 0, 0]}}}
"""
FRAMES = range(-2, 4)


def run(*flags: str) -> tempfile.TemporaryDirectory[str]:
    """Each run also writes truth/FRAME.ply."""
    folder = tempfile.TemporaryDirectory()
    Path(folder.name, "scene.yaml").write_text(SCENE, encoding="utf-8")
    for words in (["--out", "truth/#.ply"], flags):
        subprocess.run([Path(os.environ["BIN"], "spindrift"), "run", "scene.yaml", "--progress",
                        "none", *words], cwd=folder.name, check=True)
    return folder


def truth(folder: str, frame: int) -> Any:
    head, rows = Path(folder, "truth", f"{frame}.ply").read_bytes().split(b"end_header\n", 1)
    lines = [line.split() for line in head.decode().splitlines()]
    count = next(int(words[2]) for words in lines if words[:2] == ["element", "vertex"])
    kinds = {"float": "<f4", "int": "<i4"}
    return numpy.frombuffer(rows, [(words[2], kinds[words[1]]) for words in lines
                                   if words[0] == "property" and words[1] in kinds], count)


def vectors(rows: Any, prefix: str = "") -> Any:
    return numpy.stack([rows[prefix + axis] for axis in "xyz"], axis=1)
