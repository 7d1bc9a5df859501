"""Converts between a host's axes and units and those of a scene, which is in metres with y up."""
from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..frame import Array


@dataclass(frozen=True)
class Space:
    is_z_up: bool = False
    # The length of one host unit, in metres.
    metres: float = 1.0

    @property
    def axes(self) -> Array:
        """The matrix that rotates a host vector into scene axes, as in `axes @ vector`."""
        return np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]) if self.is_z_up else np.eye(3)

    def to_scene_axes(self, vectors: ArrayLike) -> Array:
        """Rotates vectors without scaling them, for values that are already in SI units."""
        return np.asarray(np.asarray(vectors, np.float64) @ self.axes.T)

    def to_scene(self, vectors: ArrayLike) -> Array:
        return np.asarray(self.to_scene_axes(vectors) * self.metres)

    def to_host(self, vectors: ArrayLike) -> Array:
        return np.asarray(np.asarray(vectors) @ self.axes / self.metres, np.float32)
