"""Reads the meshes of a USD stage through OpenUSD, and merges them into one.

The `spindrift` command embeds this file and runs it as a standalone script, so it must not import
the rest of the package.
"""
from __future__ import annotations

import math
import os
import struct
import sys
from dataclasses import dataclass
from typing import Any


@dataclass
class StageMesh:
    """A mesh in metres, with y up. Faces are wound anticlockwise, seen from outside."""

    face_sizes: Any
    corners: Any
    # The vertices at each frame. The list ends at the frame where the mesh stops moving.
    keys: list[Any]
    # The files of all the stage's layers.
    layers: list[str]


def _open(path: str, prim_path: str) -> tuple[Any, Any]:
    """Returns the stage, and the path of the prim to read."""
    from pxr import Sdf, Tf, Usd

    if not os.path.isfile(path):
        raise ValueError("there is no such file")
    try:
        stage = Usd.Stage.Open(path)
    except Tf.ErrorException as error:
        raise ValueError(f"OpenUSD cannot open it: {error.args[0].commentary.strip()}") from None
    root = stage.GetPseudoRoot()
    if prim_path:
        root = stage.GetPrimAtPath(prim_path) if Sdf.Path.IsValidPathString(prim_path) else None
    if not root:
        raise ValueError(f"it has no prim {prim_path}")
    return stage, root.GetPath()


def _bake_skins(stage: Any, times: list[float]) -> None:
    """Bakes skinning into the stage's session layer, so that the file is not modified."""
    from pxr import Gf, Usd, UsdGeom, UsdSkel

    def skinned() -> list[Any]:
        prims = stage.Traverse(Usd.TraverseInstanceProxies())
        return [prim for prim in prims if prim.IsA(UsdGeom.Mesh) and UsdSkel.Root.Find(prim)]

    # The session layer needs the stage's rate, or the baked samples would be stretched in time.
    stage.GetSessionLayer().timeCodesPerSecond = stage.GetTimeCodesPerSecond()
    stage.SetEditTarget(stage.GetSessionLayer())
    # Prims inside an instance are read-only, so instances with skinned meshes are de-instanced.
    while shared := [prim for prim in skinned() if prim.IsInstanceProxy()]:
        owner = shared[0]
        while owner.IsInstanceProxy():
            owner = owner.GetParent()
        owner.SetInstanceable(False)
    # Within this range a skin is baked at each time code, and not only at its keys.
    stage.SetStartTimeCode(math.floor(times[0]))
    stage.SetEndTimeCode(math.ceil(times[-1]))
    for path in sorted({UsdSkel.Root.Find(prim).GetPath() for prim in skinned()}):
        UsdSkel.BakeSkinning(UsdSkel.Root(stage.GetPrimAtPath(path)), Gf.Interval.GetFullInterval())


def _meshes_under(root: Any, time: float) -> list[Any]:
    from pxr import Usd, UsdGeom

    meshes = []
    prims = iter(Usd.PrimRange(root, Usd.TraverseInstanceProxies()))
    for prim in prims:
        imageable = UsdGeom.Imageable(prim)
        # The prim that the user named is read even if it is invisible, a guide or a proxy.
        if (
            imageable
            and prim != root
            and (
                imageable.GetVisibilityAttr().Get(time) == "invisible"
                or imageable.GetPurposeAttr().Get() in ("guide", "proxy")
            )
        ):
            prims.PruneChildren()
        elif prim.IsA(UsdGeom.Mesh):
            meshes.append(UsdGeom.Mesh(prim))
        elif prim.IsA(UsdGeom.Gprim) or prim.IsA(UsdGeom.PointInstancer):
            print(
                f"spindrift: {prim.GetPath()} is left out, since a {prim.GetTypeName()} is no"
                " Mesh",
                file=sys.stderr,
            )
            prims.PruneChildren()
    return meshes


def _faces(mesh: Any, time: float, frame: int) -> tuple[Any, Any, Any]:
    import numpy as np

    sizes = np.array(mesh.GetFaceVertexCountsAttr().Get(time) or [], np.int64)
    corners = np.array(mesh.GetFaceVertexIndicesAttr().Get(time) or [], np.int64)
    points = np.array(mesh.GetPointsAttr().Get(time) or [], np.float64).reshape(-1, 3)
    if (
        (sizes < 0).any()
        or sizes.sum() != len(corners)
        or ((corners < 0) | (corners >= len(points))).any()
    ):
        raise ValueError(f"the faces of {mesh.GetPath()} do not fit its points at frame {frame}")
    return sizes, corners, points


def read(path: str, prim: str = "", fps: float = 24, first: int = 1, count: int = 1) -> StageMesh:
    """Samples `count` frames from `first` on. Frame n is at n / fps seconds of the stage."""
    import numpy as np
    from pxr import UsdGeom

    stage, root = _open(path, prim)
    times = [(first + key) * stage.GetTimeCodesPerSecond() / fps for key in range(count)]
    _bake_skins(stage, times)
    meshes = _meshes_under(stage.GetPrimAtPath(root), times[0])
    if not meshes:
        raise ValueError(f"it has no visible Mesh{' under ' + prim if prim else ''}")
    is_z_up = UsdGeom.GetStageUpAxis(stage) == "Z"
    to_y_up = [[1, 0, 0], [0, 0, -1], [0, 1, 0]] if is_z_up else np.eye(3)
    to_scene = np.array(to_y_up) * UsdGeom.GetStageMetersPerUnit(stage)

    first_samples = [_faces(mesh, times[0], first) for mesh in meshes]
    sizes, corners, offset = [], [], 0
    for mesh, (mesh_sizes, mesh_corners, points) in zip(meshes, first_samples):
        is_mirrored = mesh.ComputeLocalToWorldTransform(times[0]).GetDeterminant3() < 0
        order = -1 if is_mirrored != (mesh.GetOrientationAttr().Get() == "leftHanded") else 1
        sizes.append(mesh_sizes[::order])
        corners.append(mesh_corners[::order] + offset)
        offset += len(points)

    keys: list[Any] = []
    for frame, time in enumerate(times, first):
        xform_cache = UsdGeom.XformCache(time)
        parts = []
        for mesh, (mesh_sizes, mesh_corners, rest) in zip(meshes, first_samples):
            points = rest
            if mesh.GetPointsAttr().ValueMightBeTimeVarying():
                sizes_now, corners_now, points = _faces(mesh, time, frame)
                if not (
                    len(points) == len(rest)
                    and np.array_equal(sizes_now, mesh_sizes)
                    and np.array_equal(corners_now, mesh_corners)
                ):
                    raise ValueError(
                        f"the topology of {mesh.GetPath()} changes at frame {frame};"
                        " only the vertices may move"
                    )
            matrix = np.array(xform_cache.GetLocalToWorldTransform(mesh.GetPrim()))
            parts.append(_multiply(_multiply(points, matrix[:3, :3]) + matrix[3, :3], to_scene))
        key = np.concatenate(parts)
        keys.append(keys[-1] if keys and np.array_equal(key, keys[-1]) else key)
    while len(keys) > 1 and keys[-1] is keys[-2]:
        keys.pop()
    layers = [layer.realPath for layer in stage.GetUsedLayers() if layer.realPath]
    return StageMesh(np.concatenate(sizes), np.concatenate(corners), keys, layers)


def _multiply(points: Any, matrix: Any) -> Any:
    # This avoids NumPy's matrix product, whose last bits depend on the processor.
    return points[:, :1] * matrix[0] + points[:, 1:2] * matrix[1] + points[:, 2:] * matrix[2]


def _main(path: str, prim: str, fps: str, first: str, count: str) -> int:
    """Writes the mesh, or else an error message, to standard output. Returns the exit code.

    The mesh is four counts, then the face sizes, the corners, the keys and the layers' paths.
    """
    out = sys.stdout.buffer
    try:
        mesh = read(path, prim, float(fps), int(first), int(count))
    except ImportError:
        return 3
    except ValueError as error:
        out.write(str(error).encode(errors="replace"))
        return 2
    out.write(
        struct.pack(
            "<4Q", len(mesh.face_sizes), len(mesh.corners), len(mesh.keys[0]), len(mesh.keys)
        )
    )
    for numbers in (mesh.face_sizes, mesh.corners):
        out.write(numbers.astype("<u4").tobytes())
    for key in mesh.keys:
        out.write(key.astype("<f8").tobytes())
    out.write(b"\0".join(map(os.fsencode, mesh.layers)))
    return 0


if __name__ == "__main__":
    sys.exit(_main(*sys.argv[1:]))
