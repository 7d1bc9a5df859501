"""The Maya bridge. It has been run against a mock of `maya`, not in Maya.

    from spindrift.hosts import maya
    solver = maya.create("nParticleShape1", colliders=["pSphere1"])
    maya.preview(solver)
"""
from __future__ import annotations

import os
import threading
from typing import Sequence

from maya import cmds, utils

from ...bridge import Playback
from ...errors import BadInput
from .sampling import shot_of

# Each solver's playback, keyed by the solver node's UUID.
_playbacks: dict[str, Playback] = {}


def _key(solver: str) -> str:
    return str(cmds.ls(solver, uuid=True)[0])


def create(particles: str, colliders: Sequence[str] = (), fills: Sequence[str] = ()) -> str:
    """Makes a solver that drives an nParticle shape.

    `fills` are meshes that are filled with particles at the first frame.
    """
    if cmds.nodeType(particles) != "nParticle":
        raise BadInput(f"{particles} is no nParticle shape")
    cmds.loadPlugin(
        os.path.join(os.path.dirname(__file__), "plug_in", "spindrift_solver.py"), quiet=True
    )
    solver = str(cmds.createNode("spindriftSolver"))
    cmds.connectAttr("time1.outTime", f"{solver}.time")
    cmds.connectAttr(f"{solver}.outParticles", f"{particles}.cacheArrayData", force=True)
    cmds.connectAttr(f"{solver}.outPositions", f"{particles}.positions", force=True)
    cmds.setAttr(f"{particles}.playFromCache", True)
    for attribute, meshes in (("colliders", colliders), ("fills", fills)):
        for index, mesh in enumerate(meshes):
            cmds.connectAttr(f"{mesh}.message", f"{solver}.{attribute}[{index}]")
    return solver


def playback_of(uuid: str, baked: str) -> Playback | None:
    """Returns a solver's playback. It runs no Maya command, so a node's `compute` may call it."""
    return _playbacks.get(uuid) or (Playback.open(baked) if baked else None)


def _record_bake(solver: str, playback: Playback) -> None:
    if playback.is_complete_bake:
        cmds.setAttr(f"{solver}.baked", str(playback.folder.path), type="string")


def _start(solver: str, bakes: str | None) -> Playback:
    shot = shot_of(solver)
    cancel(solver)
    playback = _playbacks[_key(solver)] = Playback.start(
        shot, bakes, liquids_as_points=True, address=cmds.getAttr(f"{solver}.server")
    )
    shown: list[int | None] = [None]

    def poll() -> None:
        is_last, nearest = not playback.is_running, playback.nearest(
            round(cmds.currentTime(query=True))
        )
        if not cmds.objExists(solver):
            return playback.cancel()
        if nearest != shown[0]:
            shown[0] = nearest
            cmds.dgdirty(solver)
        if not is_last:
            threading.Timer(0.1, utils.executeDeferred, [poll]).start()
        elif playback.error:
            cmds.warning(f"Spindrift: {playback.error}")
        _record_bake(solver, playback)

    if not cmds.about(batch=True):
        poll()
    return playback


def preview(solver: str) -> None:
    """Starts a preview and returns at once. Frames are displayed as they arrive."""
    _start(solver, None)


def bake(solver: str, folder: str = "") -> None:
    """Bakes to `folder`, by default the project's cache/spindrift. In batch mode it blocks."""
    playback = _start(solver, folder or cmds.workspace(expandName="cache/spindrift"))
    if cmds.about(batch=True):
        playback.wait()
        _record_bake(solver, playback)


def cancel(solver: str) -> None:
    if playback := _playbacks.get(_key(solver)):
        playback.cancel()


def export(solver: str, folder: str) -> None:
    """Writes a folder that `spindrift run` simulates without Maya."""
    shot_of(solver).scene().save(folder)
