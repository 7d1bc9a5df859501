"""A mesh for a scene, from arrays."""
from __future__ import annotations

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import usd
from .errors import BadInput
from .files import PathLike


class Mesh:
    """A value for any `mesh` key of a scene, as in shape={"mesh": Mesh(vertices, triangles)}.

    `vertices` is (count, 3), or (frames, count, 3) for one that deforms from the scene's first
    frame on. `faces` is (count, corners), anticlockwise from outside.
    """

    def __init__(self, vertices: ArrayLike, faces: ArrayLike) -> None:
        keys, corners = np.asarray(vertices, "<f8"), np.asarray(faces)
        if keys.ndim not in (2, 3) or keys.shape[-1] != 3 or keys.size == 0:
            raise BadInput(
                f"a mesh's vertices are (count, 3) or (frames, count, 3), not {keys.shape}"
            )
        if corners.ndim != 2 or corners.shape[1] < 3 or corners.dtype.kind not in "iu":
            raise BadInput("a mesh's faces are whole numbers, with three or more in each row")
        self._keys = keys.reshape(-1, *keys.shape[-2:])
        self._sizes = np.full(len(corners), corners.shape[1])
        self._corners = corners.ravel()

    @classmethod
    def from_usd(
        cls, path: PathLike, prim: str = "", *, fps: float = 24, first: int = 1, frames: int = 1
    ) -> Mesh:
        """Merges the visible meshes under `prim` into one. It needs OpenUSD's `pxr` module."""
        try:
            stage = usd.read(os.fspath(path), prim, fps, first, frames + (frames > 1))
        except ValueError as error:
            raise BadInput(f"{path}: {error}") from None
        mesh = cls(stage.keys, [[0, 0, 0]])
        mesh._sizes, mesh._corners = stage.face_sizes, stage.corners
        return mesh

    def as_files(self, stem: str) -> tuple[dict[str, Any], dict[str, bytes]]:
        """Returns the scene keys that refer to this mesh, and its PLY files by path."""
        head = (
            f"ply\nformat binary_little_endian 1.0\nelement vertex {self._keys.shape[1]}\n"
            "property double x\nproperty double y\nproperty double z\n"
            f"element face {len(self._sizes)}\nproperty list int int vertex_indices\n"
            "end_header\n"
        ).encode()
        starts = np.cumsum(self._sizes) - self._sizes
        faces = np.insert(self._corners.astype("<i4"), starts, self._sizes).tobytes()
        files = [head + key.tobytes() + faces for key in self._keys]
        if len(files) == 1:
            return {"file": f"{stem}.ply"}, {f"{stem}.ply": files[0]}
        return (
            {"files": f"{stem}.####.ply", "first": 0},
            {f"{stem}.{key:04}.ply": data for key, data in enumerate(files)},
        )
