"""Between a host's axes and units, and a scene's: metres, with y up."""
from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..frame import Array


@dataclass(frozen=True)
class Space:
    is_z_up: bool = False
    # In one of the host's units.
    metres: float = 1.0

    @property
    def axes(self) -> Array:
        """Turns a host's vector into the scene's, as axes @ vector."""
        return np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]) if self.is_z_up else np.eye(3)

    def turn(self, vectors: ArrayLike) -> Array:
        """For what is in SI units already."""
        return np.asarray(np.asarray(vectors, np.float64) @ self.axes.T)

    def to_scene(self, vectors: ArrayLike) -> Array:
        return np.asarray(self.turn(vectors) * self.metres)

    def to_host(self, vectors: ArrayLike) -> Array:
        return np.asarray(np.asarray(vectors) @ self.axes / self.metres, np.float32)
