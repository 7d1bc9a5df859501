"""From an object's matrix at each frame to a transform's keys, where those can stand for it.

Keys turn an object along arcs and cost nothing, where moving its vertices takes chords, memory and
time. All is in the scene's space.
"""
from __future__ import annotations

import itertools
import math
from typing import Sequence

import numpy as np

from ..frame import Array
from ..wire.messages import Message


def _rotation(angles: Array) -> Array:
    """About x, then y, then z."""
    (sx, sy, sz), (cx, cy, cz) = np.sin(angles), np.cos(angles)
    return np.asarray(
        np.array([[cz, -sz, 0], [sz, cz, 0], [0, 0, 1]])
        @ np.array([[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]])
        @ np.array([[1, 0, 0], [0, cx, -sx], [0, sx, cx]])
    )


def nearest_rotation(matrix: Array) -> Array:
    left, _, right = np.linalg.svd(matrix)
    return np.asarray(left @ right)


def _angles_near(turn: Array, before: Array) -> Array:
    """Of the angles that give a rotation, those nearest to the frame before's."""
    across = math.hypot(turn[0, 0], turn[1, 0])
    y = math.atan2(-turn[2, 0], across)
    if across > 1e-4:
        x, z = math.atan2(turn[2, 1], turn[2, 2]), math.atan2(turn[1, 0], turn[0, 0])
    else:
        # Here x and z turn about one axis, so x can stay as it was.
        x = before[0]
        rest = turn @ _rotation(np.array([x, y, 0])).T
        z = math.atan2(rest[1, 0], rest[0, 0])
    steps = np.array([[x, y, z], [x + math.pi, math.pi - y, z + math.pi]]) - before + math.pi
    steps = steps % math.tau - math.pi
    return np.asarray(before + steps[np.abs(steps).sum(axis=1).argmin()])


def transform_of(
    linears: Sequence[Array], origins: Sequence[Array], first_frame: int
) -> tuple[Message, bool]:
    """Carries what `linears[0]` has shaped. Also says whether it is true to the object.

    It is not where the object's scale changes, or where its angles would swing wide between frames.
    """
    if all(
        np.array_equal(a, linears[0]) and np.array_equal(b, origins[0])
        for a, b in zip(linears, origins)
    ):
        return {"translate": origins[0]}, True
    undo = np.linalg.pinv(linears[0])
    keys, before, is_true = [], np.zeros(3), True
    for frame, linear, origin in zip(itertools.count(first_frame), linears, origins):
        turn = nearest_rotation(linear @ undo)
        angles = _angles_near(turn, before)
        halfway = nearest_rotation(_rotation(before) + turn)
        is_true = is_true and bool(
            np.abs(linear @ undo - _rotation(angles)).max() < 1e-3
            and np.abs(_rotation((before + angles) / 2) - halfway).max() < 0.02
        )
        keys.append({"frame": frame, "rotate": np.degrees(angles).round(9), "translate": origin})
        before = angles
    return {"keys": keys}, is_true
