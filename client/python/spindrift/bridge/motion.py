"""Converts an object's matrix at each frame to transform keyframes, where those can represent it.

Keyframes rotate an object along arcs at no extra cost. A deforming mesh moves its vertices along
chords instead, and takes memory and time. All values are in scene space.
"""
from __future__ import annotations

import itertools
import math
from typing import Sequence

import numpy as np

from ..frame import Array
from ..wire.messages import Message


def _rotation(angles: Array) -> Array:
    """Returns the matrix for Euler angles in radians, applied about x, then y, then z."""
    (sx, sy, sz), (cx, cy, cz) = np.sin(angles), np.cos(angles)
    return np.asarray(
        np.array([[cz, -sz, 0], [sz, cz, 0], [0, 0, 1]])
        @ np.array([[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]])
        @ np.array([[1, 0, 0], [0, cx, -sx], [0, sx, cx]])
    )


def nearest_rotation(matrix: Array) -> Array:
    left, _, right = np.linalg.svd(matrix)
    return np.asarray(left @ right)


def _nearest_euler_angles(rotation: Array, previous: Array) -> Array:
    """Returns the Euler angles for `rotation` that are nearest to those of the previous frame."""
    cos_y = math.hypot(rotation[0, 0], rotation[1, 0])
    y = math.atan2(-rotation[2, 0], cos_y)
    if cos_y > 1e-4:
        x = math.atan2(rotation[2, 1], rotation[2, 2])
        z = math.atan2(rotation[1, 0], rotation[0, 0])
    else:
        # In gimbal lock, x and z rotate about the same axis, so x keeps its previous value.
        x = previous[0]
        residual = rotation @ _rotation(np.array([x, y, 0])).T
        z = math.atan2(residual[1, 0], residual[0, 0])
    steps = np.array([[x, y, z], [x + math.pi, math.pi - y, z + math.pi]]) - previous + math.pi
    steps = steps % math.tau - math.pi
    return np.asarray(previous + steps[np.abs(steps).sum(axis=1).argmin()])


def transform_of(
    linears: Sequence[Array], origins: Sequence[Array], first_frame: int
) -> tuple[Message, bool]:
    """Returns a transform, and whether it reproduces the object's motion accurately.

    The transform applies to geometry that has already been multiplied by `linears[0]`. It is
    inaccurate if the object's scale changes, or if interpolating the Euler angles would stray from
    the shortest rotation between two frames.
    """
    if all(
        np.array_equal(a, linears[0]) and np.array_equal(b, origins[0])
        for a, b in zip(linears, origins)
    ):
        return {"translate": origins[0]}, True
    inverse_first = np.linalg.pinv(linears[0])
    keys, previous, is_accurate = [], np.zeros(3), True
    for frame, linear, origin in zip(itertools.count(first_frame), linears, origins):
        rotation = nearest_rotation(linear @ inverse_first)
        angles = _nearest_euler_angles(rotation, previous)
        halfway = nearest_rotation(_rotation(previous) + rotation)
        is_accurate = is_accurate and bool(
            np.abs(linear @ inverse_first - _rotation(angles)).max() < 1e-3
            and np.abs(_rotation((previous + angles) / 2) - halfway).max() < 0.02
        )
        keys.append({"frame": frame, "rotate": np.degrees(angles).round(9), "translate": origin})
        previous = angles
    return {"keys": keys}, is_accurate
